"""The `rgm-sdrl` command. Each branch imports what it needs, so that help and typos answer at once."""

from rgm_sdrl.cli.commands import HELP, main, run

__all__ = ["HELP", "main", "run"]
