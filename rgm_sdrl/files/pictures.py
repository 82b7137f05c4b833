"""Image files, read through Pillow into arrays of one shape."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rgm_sdrl.columns.arrays import BRIGHTEST_BYTE
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import MAX_CELLS
from rgm_sdrl.progress import tracked

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
# What file managers and archivers leave behind, beside names that start with a dot.
_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}
_LARGEST_16_BIT = 65535
#: Pillow's names for the ways in which a file stores 16 bits for each colour.
_DEEP_COLOURS = re.compile(r"(RGB|LA)\w*;16[BLN]")
#: What is left of a 12-bit camera's range, in the upper byte of 16 bits.
_LARGEST_DIM_BYTE = 15
_COLOURS = 3
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


def visible(folder: Path) -> list[Path]:
    """What a folder holds, in order of name."""
    return sorted(
        path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in _LITTER
    )


def files_below(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """At any depth. Links are followed, but not back to a folder `above`."""
    if folder.resolve() in above:
        return []
    above |= {folder.resolve()}
    return [file for path in visible(folder) for file in (files_below(path, above) if path.is_dir() else [path])]


def is_picture(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def left_out(what: str, paths: Sequence[Path], root: Path) -> list[str]:
    """A note on these paths, if there are any."""
    return [f"{len(paths):,} {what} left out, such as {paths[0].relative_to(root).as_posix()}"] if paths else []


def _upright(file: Path) -> Image.Image:
    """Turned as its camera noted."""
    with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as opened:
        loses_lower_bytes = _DEEP_COLOURS.search(str(opened.tile))
        image = ImageOps.exif_transpose(opened) or opened.copy()
    if loses_lower_bytes and np.max(np.asarray(image.convert("RGB"))) <= _LARGEST_DIM_BYTE:
        raise ValueError("it is too dim for 8 bits a colour; save such images as an npz, for dataset=arrays")
    return image


def _channels(image: Image.Image, shape: tuple[int, int]) -> np.ndarray:
    """`[3 or 1, *shape]`, from 0 to 255: bytes with white behind any transparency, or floats for 16 bits."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > _LARGEST_16_BIT:
            raise ValueError("its values have no fixed range; save such images as an npz, for dataset=arrays")
        # A microscope may use a small part of the range, which rounding to bytes would turn black.
        shades = Image.fromarray((values / (_LARGEST_16_BIT / BRIGHTEST_BYTE)).astype(np.float32))
        return np.asarray(shades.resize(shape[::-1])).clip(0, BRIGHTEST_BYTE)[None]
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize(shape[::-1])).transpose(2, 0, 1)


def shared_shape(files: Sequence[Path], longest_side: int) -> tuple[int, int] | None:
    """The height and width when upright, if all readable files have the same, and it is small enough."""
    shapes = set()
    for file in files:
        try:
            width, height = _upright(file).size
        except _PILLOW_ERRORS:  # `read_pictures` names it
            continue
        shapes.add((height, width))
        if len(shapes) > 1 or max(height, width) > longest_side:
            return None
    return shapes.pop() if shapes else None


def read_pictures(
    files: Sequence[Path], shape: tuple[int, int], drop_option: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """RGB values `[n, 3, *shape]` from 0 to 255, which are bytes unless a file has 16 bits; and which files were read.

    With `drop_option`, the way to ask for them to be left out, an unreadable file is an error.
    """
    height, width = shape
    if len(files) * _COLOURS * height * width > MAX_CELLS:
        raise InputError(
            f"{len(files):,} images of {height} x {width} are above the limit of {MAX_CELLS:,} values; "
            "use fewer images, or a smaller size"
        )
    pixels = np.zeros((len(files), _COLOURS, height, width), np.uint8)
    is_read = np.ones(len(files), bool)
    for place, file in enumerate(tracked(files, "reading images")):
        try:
            channels = _channels(_upright(file), shape)
        except _PILLOW_ERRORS as error:
            if drop_option:
                reason = "it is damaged, or no image" if isinstance(error, Image.UnidentifiedImageError) else error
                raise InputError(f"cannot read {file}: {reason}; replace it, or set {drop_option}") from error
            is_read[place] = False
        else:
            pixels = pixels.astype(np.result_type(pixels, channels), copy=False)
            pixels[place] = channels
    return (pixels if is_read.all() else pixels[is_read]), is_read


def as_grey(pixels: np.ndarray) -> np.ndarray:
    """One channel, by the weights of ITU-R 601. Pixels that are grey already keep their value."""
    grey = np.einsum("nchw,c->nhw", pixels, _LUMA)[:, None]
    return grey.round().astype(np.uint8) if pixels.dtype == np.uint8 else grey
