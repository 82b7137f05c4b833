"""New images, as a saved model takes them."""

import logging
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.files.formats import ARRAY_SUFFIXES
from rgm_sdrl.files.options import ReadOptions, existing_file

log = logging.getLogger(__name__)
# Pixels from 0 to 255 vary by more than this. Those from 0 to 1, or standardized ones, do not.
_LEAST_SCALE_OF_BYTES = 2.0


def _read_pictures(path: Path, shape: tuple[int, ...], options: ReadOptions) -> tuple[Any, pd.DataFrame]:
    """An image file, or all those below a folder, in the model's shape; and their names."""
    from rgm_sdrl.files import pictures

    root = path if path.is_dir() else path.parent
    found = pictures.files_below(path) if path.is_dir() else [path]
    files = list(filter(pictures.is_picture, found))
    if not files or len(shape) != 3 or shape[0] not in (1, 3):
        raise InputError(f"this model takes images of shape {shape}; give a folder of them, an npy or an npz file")
    drop_option = None if options.drop_invalid else "--drop-invalid"
    pixels, is_read = pictures.read_pictures(files, (shape[1], shape[2]), drop_option)
    for note in (
        *pictures.left_out("file(s) of other kinds", [file for file in found if not pictures.is_picture(file)], root),
        *pictures.left_out("unreadable image(s)", list(compress(files, ~is_read)), root),
    ):
        log.warning("%s.", note)
    names = [file.relative_to(root).as_posix() for file in compress(files, is_read)]
    return pictures.as_grey(pixels) if shape[0] == 1 else pixels, pd.DataFrame({"file": names})


def read_images(
    path: Path, encoding: Encoding, options: ReadOptions, remembered: dict[str, Any]
) -> tuple[Any, pd.DataFrame | None]:
    if path.is_dir() or existing_file(path, "the input's name").suffix.lower() not in ARRAY_SUFFIXES:
        if not remembered.get("pictures") and np.max(encoding.scale) < _LEAST_SCALE_OF_BYTES:
            raise InputError(
                "this model was trained on pixels that are no bytes; give an npy file that is scaled alike"
            )
        return _read_pictures(path, encoding.shape, options)
    arrays = load_arrays(path)
    if "x" not in arrays and len(arrays) != 1:
        raise InputError("this model takes images; give a folder of them, an npy file, or an npz with the array x")
    return arrays.get("x", next(iter(arrays.values()))), None
