"""A user's folder of images, with a folder for each class."""

import logging
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.datasets.image_splits import split_folders
from rgm_sdrl.datasets.records import Labelled, with_test_rows
from rgm_sdrl.errors import InputError, check_count, check_flag
from rgm_sdrl.files.pictures import SUFFIXES, files_below, is_picture, left_out, read_pictures, shared_shape, visible

log = logging.getLogger(__name__)
_SMALLEST_SIZE = 4


def _labelled_files(folder: Path) -> dict[Path, str | None]:
    """Each image with its class. If no folder in it has any, its own images count, without classes."""
    # macOS stores accents apart from their letters, and a class must have one name everywhere.
    found: dict[Path, str | None] = {
        file: unicodedata.normalize("NFC", path.name)
        for path in visible(folder)
        if path.is_dir()
        for file in filter(is_picture, files_below(path))
    }
    found = found or dict.fromkeys(filter(is_picture, visible(folder)))
    if not found:
        raise InputError(f"{folder} holds no images; they must end in one of {' '.join(SUFFIXES)}")
    return found


def _shape(files: list[Path], size: int) -> tuple[int, int]:
    shared = shared_shape(files, size)
    if shared:
        return shared
    log.info("Resizing the images to %d x %d; dataset.size changes that.", size, size)
    return size, size


def _unused(root: Path, training: Path, classes: dict[Path, str | None]) -> list[str]:
    """Notes on what the folder holds beside the images that are read."""
    others = [file for file in files_below(root) if file not in classes]
    used = {folder for file in classes for folder in file.parents}
    empty = [path for path in visible(training) if path.is_dir() and path not in used]
    return [
        *left_out("image(s) outside the classes that are used", list(filter(is_picture, others)), root),
        *left_out("file(s) of other kinds", [file for file in others if not is_picture(file)], root),
        *left_out("folder(s) without images", empty, root),
    ]


def image_folder(
    path: Any = None,
    size: int = 32,
    test_fraction: float = 0.2,
    drop_invalid: bool = False,
    seed: int = 0,
    *,
    train: Any = None,
    test: Any = None,
) -> Labelled:
    """`path/CLASS/...`, or `path/train/CLASS/...` beside `path/test/CLASS/...`, or folders named by `train` and `test`.

    Images are resized to `size` pixels a side, unless all have one shape that is no larger.
    """
    check_count("dataset.size", size, _SMALLEST_SIZE)
    check_flag("dataset.drop_invalid", drop_invalid)
    if path is None or not Path(str(path)).expanduser().is_dir():
        raise InputError(f"dataset.path must be a folder with a folder of images for each class, not {path}")
    root = Path(str(path)).expanduser()
    parts = split_folders(root, train, test)
    training, *testing = map(_labelled_files, parts)
    classes = training | (testing[0] if testing else {})
    files = list(classes)

    x, is_read = read_pictures(files, _shape(files, size), None if drop_invalid else "dataset.drop_invalid=true")
    if (x[:, :1] == x).all():
        x = x[:, :1].copy()
    caveats = left_out("unreadable image(s)", [file for file, read in zip(files, is_read) if not read], root)
    caveats += _unused(root, parts[0], classes)
    # As a category, since a class named 07 or 2024 is no number.
    labels = pd.Series(list(classes.values()), dtype="category")[is_read].reset_index(drop=True)
    y = None if labels.isna().all() else labels

    facts: dict[str, Any] = {"caveats": caveats, "reading": [{"pictures": True}]}
    if not testing:
        return with_test_rows(x, y, test_fraction, seed, **facts)
    count = np.count_nonzero(is_read[: len(training)])
    y_training, y_test = (None, None) if y is None else (y[:count], y[count:])
    return Labelled(x=x[:count], y=y_training, x_test=x[count:], y_test=y_test, seed=seed, **facts)
