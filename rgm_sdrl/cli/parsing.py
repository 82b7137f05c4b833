"""Reads a command's arguments, and refuses bad ones as any other bad input."""

import argparse
from pathlib import Path
from typing import NoReturn

from rgm_sdrl.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(f"rgm-sdrl {command}", description=description)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def as_path(text: str) -> Path:
    return Path(text).expanduser()
