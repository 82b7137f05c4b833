"""Which folders hold the training images and the test images."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.pictures import visible

_TRAINING_WORD = re.compile("train(ing)?")
#: The first of these that is there holds the test images.
_TEST_WORDS = ("test", "testing", "val", "valid", "validation")
_NAME_THEM = "name the training folder in dataset.train, and any test folder in dataset.test"


def _folders(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in visible(folder) if path.is_dir()}


def _unwrapped(folder: Path) -> Path:
    """Unpacking train.zip often gives train/train/."""
    return folder / folder.name if visible(folder) == [folder / folder.name] and _folders(folder) else folder


def _test_folders(training: Path, folders: dict[str, Path]) -> list[Path]:
    """Those named as `training` is, but for one word: test_set beside training_set."""
    names = [_TRAINING_WORD.sub(word, training.name.lower(), count=1) for word in _TEST_WORDS]
    return [folders[name] for name in names if name in folders]


def _can_be_scored(test: Path, training: Path) -> bool:
    """Test images may come without their classes: loose, or in one folder such as val/images."""
    classes = _folders(training).keys()
    return bool(classes & _folders(test).keys()) if classes else not _folders(test)


def _check_are_classes(root: Path) -> None:
    """Folders that hold the same folders may be splits, or sources, of those classes."""
    folders = _folders(root).values()
    contents = {folder: frozenset(_folders(_unwrapped(folder))) for folder in folders}
    counts = Counter(contents.values())
    alike = [folder.name for folder, names in contents.items() if len(names) > 1 and counts[names] > 1]
    if alike:
        raise InputError(
            f"{alike[0]} and {alike[1]} in {root} hold folders of the same names, so either level may be the classes; "
            f"{_NAME_THEM}, or set dataset.train=. if {alike[0]} is a class"
        )


def _found(root: Path) -> list[Path]:
    folders = {name.lower(): path for name, path in _folders(root).items()}
    candidates = [
        path
        for name, path in folders.items()
        if _TRAINING_WORD.fullmatch(name) or (_TRAINING_WORD.search(name) and _test_folders(path, folders))
    ]
    if len(candidates) > 1:
        raise InputError(f"{root} has both {candidates[0].name} and {candidates[1].name}; {_NAME_THEM}")
    if candidates:
        training = _unwrapped(candidates[0])
        tests = list(map(_unwrapped, _test_folders(training, folders)))
        # Among other folders, and with no folders in it, "train" is a class like "bus".
        if _folders(training) or len(folders) == 1 + len(tests):
            return [training, *[test for test in tests if _can_be_scored(test, training)][:1]]
    _check_are_classes(root)
    return [root]


def _named(root: Path, name: Any, option: str) -> Path:
    folder = root / str(name)
    if not folder.is_dir() or ".." in folder.parts[len(root.parts) :] or not folder.is_relative_to(root):
        raise InputError(f"{root} has no folder {name} in it; check {option}")
    return _unwrapped(folder)


def split_folders(root: Path, train: Any, test: Any) -> list[Path]:
    """The folder of training images, and that of test images if there is one."""
    if train is None:
        if test is not None:
            raise InputError("dataset.test needs dataset.train; name the folder of training images too")
        return _found(root)
    training = _named(root, train, "dataset.train")
    if test is None:
        return [training]
    testing = _named(root, test, "dataset.test")
    if testing.is_relative_to(training) or training.is_relative_to(testing):
        raise InputError("one of dataset.train and dataset.test holds the other; name two separate folders")
    if not _can_be_scored(testing, training):
        raise InputError(f"{testing} has none of the classes of {training}; check dataset.test, or leave it out")
    return [training, testing]
