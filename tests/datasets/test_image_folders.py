"""A folder of images as people have it: mixed formats, sizes and modes, with litter among them."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from rgm_sdrl import load
from rgm_sdrl.datasets.image_folders import image_folder
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.pictures import as_grey, read_pictures

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
GREY = RGB[..., 0]
ORIENTATION = 0x0112


def saved(file, pixels, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, **options)
    return file


def read(file, shape=(6, 8)):
    return read_pictures([file], shape, "the option")[0][0].transpose(1, 2, 0)


def two_classes(root, names=("dark", "light"), count=12, shape=(8, 8, 3)):
    rng = np.random.default_rng(len(str(root)))
    for brightness, name in enumerate(names):
        for number in range(count):
            saved(root / name / f"{number}.png", rng.integers(0, 100, shape, dtype=np.uint8) + 150 * (brightness % 2))
    return root


@given(arrays(np.uint8, (5, 4, 3)), st.sampled_from(["png", "bmp", "tif", "ppm", "PNG"]))
def test_a_lossless_file_gives_its_pixels(tmp_path_factory, pixels, suffix):
    file = saved(tmp_path_factory.mktemp("images") / f"a.{suffix}", pixels)
    np.testing.assert_array_equal(read(file, (5, 4)), pixels)


def test_each_mode_gives_what_a_viewer_shows(tmp_path):
    np.testing.assert_array_equal(read(saved(tmp_path / "16.png", GREY.astype(np.uint16) * 257))[..., 0], GREY)
    np.testing.assert_array_equal(read(saved(tmp_path / "palette.png", Image.fromarray(RGB).quantize())), RGB)
    np.testing.assert_array_equal(read(saved(tmp_path / "cmyk.tif", Image.fromarray(RGB).convert("CMYK"))), RGB)
    assert (read(saved(tmp_path / "clear.png", np.dstack([RGB, 0 * GREY]))) == 255).all()
    exif = Image.Exif()
    exif[ORIENTATION] = 6  # to be turned clockwise
    np.testing.assert_array_equal(read(saved(tmp_path / "turned.png", np.rot90(RGB), exif=exif)), RGB)
    with pytest.raises(InputError, match="no fixed range"):
        read(saved(tmp_path / "floats.tif", GREY.astype(np.float32)))


def test_grey_is_pillows():
    found = as_grey(RGB.transpose(2, 0, 1)[None])[0, 0]
    np.testing.assert_allclose(found, np.asarray(Image.fromarray(RGB).convert("L"), float), atol=1)


def test_each_image_keeps_its_class_and_litter_changes_nothing(tmp_path):
    clean = image_folder(two_classes(tmp_path))
    assert clean.x.shape[1:] == (3, 8, 8) and clean.rows == [19, 5] and not clean.caveats
    assert ((clean.x.mean((1, 2, 3)) > 125) == (clean.y == "light")).all()
    for name in (".DS_Store", "dark/._0.png", "dark/Thumbs.db", "__MACOSX/dark/._0.png", ".ipynb_checkpoints/0.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"litter")
    (tmp_path / "dark" / "loop").symlink_to(tmp_path / "dark")
    assert image_folder(tmp_path).checksum() == clean.checksum()
    (tmp_path / "dark" / "photo.heic").write_bytes(b"")
    (tmp_path / "empty").mkdir()
    saved(tmp_path / "stray.png", RGB)
    assert [note.split()[-1] for note in image_folder(tmp_path).caveats] == ["stray.png", "dark/photo.heic", "empty"]


def test_train_and_test_folders_are_the_split_unless_train_is_a_class(tmp_path):
    two_classes(tmp_path / "split/Train", shape=(8, 8))
    two_classes(tmp_path / "split/val", count=3, shape=(8, 8))
    saved(tmp_path / "split/test/unlabelled.png", GREY)
    data = image_folder(tmp_path / "split")
    assert data.rows == [24, 6] and data.x.shape[1:] == (1, 8, 8) and set(data.y_test) == {"dark", "light"}
    assert set(image_folder(two_classes(tmp_path / "vehicles", ("bus", "train"))).y) == {"bus", "train"}


def with_splits(root, *names):
    for name, count in zip(names, (4, 2)):
        two_classes(root / name, count=count)
    return root


@pytest.mark.parametrize(
    "names", [("training_set", "test_set"), ("Seg_Train", "Seg_Val"), ("train_a/train_a", "test_a/test_a")], ids=str
)
def test_folders_that_differ_in_the_word_train_are_the_split(names, tmp_path):
    data = image_folder(with_splits(tmp_path, *names))
    assert data.rows == [8, 4]
    assert set(data.y) == set(data.y_test) == {"dark", "light"}


def test_folders_that_hold_the_same_folders_are_splits_or_classes_as_the_user_says(tmp_path):
    root = with_splits(tmp_path, "lernen", "pruefen")
    with pytest.raises(InputError, match=r"lernen and pruefen.*dataset\.train"):
        image_folder(root)
    assert image_folder(root, train="lernen", test="pruefen").y_test.tolist() == ["dark", "dark", "light", "light"]
    assert set(image_folder(root, train=".").y) == {"lernen", "pruefen"}
    with pytest.raises(InputError, match="holds the other"):
        image_folder(root, train=".", test="pruefen")
    with pytest.raises(InputError, match="has no folder"):
        image_folder(root, train="..")


def test_validation_images_without_classes_are_left_out(tmp_path):
    two_classes(tmp_path / "train")
    two_classes(tmp_path / "val", ["images"], count=3)
    data = image_folder(tmp_path)
    assert sum(data.rows) == 24 and set(data.y_test) == {"dark", "light"}
    assert "val/images/0.png" in data.caveats[0]


def test_turned_photos_keep_their_upright_shape(tmp_path):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    for part in ("train", "test"):
        saved(tmp_path / part / "a.png", np.rot90(RGB), exif=exif)
    np.testing.assert_array_equal(image_folder(tmp_path).x[0].transpose(1, 2, 0), RGB)


def test_dim_images_of_16_bits_keep_every_shade(tmp_path):
    dim = GREY.astype(np.uint16) // 2
    saved(tmp_path / "train/a.png", GREY)
    saved(tmp_path / "test/b.tif", dim)
    data = image_folder(tmp_path)
    np.testing.assert_array_equal(data.x[0, 0], GREY)
    np.testing.assert_allclose(data.x_test[0, 0] * 257, dim, rtol=1e-6)


def png_of_16_bits_a_colour(file, pixels):
    """Pillow writes none."""
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return file


def test_colours_of_16_bits_are_refused_only_if_they_would_turn_black(tmp_path):
    np.testing.assert_array_equal(read(png_of_16_bits_a_colour(tmp_path / "a.png", RGB.astype(int) * 257)), RGB)
    with pytest.raises(InputError, match="too dim"):
        read(png_of_16_bits_a_colour(tmp_path / "b.png", RGB.astype(int) * 4))


def test_a_run_on_dim_images_is_applied_to_their_folder(command, no_figures):
    for number in range(20):
        saved(Path(f"dim/{number % 2}/{number}.tif"), GREY.astype(np.uint16) // (2 + number))
    run = command("method=pca method.n_components=1 dataset=image_folder dataset.path=dim").folder
    assert "wrote 20 rows" in command("transform", run, "dim", "-o", "z.csv").out
    assert pd.read_csv("z.csv")["z1"].nunique() == 20


def test_images_of_several_sizes_or_large_ones_are_resized(tmp_path):
    assert image_folder(two_classes(tmp_path), size=4).x.shape[1:] == (3, 4, 4)
    saved(tmp_path / "dark/deeper/other.jpg", RGB)
    assert image_folder(tmp_path).x.shape[1:] == (3, 32, 32)


def test_bad_input_names_its_cause(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        image_folder(tmp_path)
    with pytest.raises(InputError, match="must be a folder"):
        image_folder(tmp_path / "absent")
    file = two_classes(tmp_path) / "dark/3.png"
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=r"3\.png.*drop_invalid=true"):
        image_folder(tmp_path)
    assert "1 unreadable image(s) left out" in image_folder(tmp_path, drop_invalid=True).caveats[0]
    saved(file, RGB)
    with pytest.raises(InputError, match="above the limit"):
        image_folder(tmp_path, size=10_000)


def test_a_run_learns_a_folder_and_predicts_another_under_the_folders_names(command, no_figures):
    two_classes(Path("pictures"), ("07", "7"), count=20)
    run = command("method=sdrl dataset=image_folder dataset.path=pictures network=densenet10 trainer.steps=30").folder
    assert list(load(run).classes_) == ["07", "7"]
    two_classes(Path("new"), ("=dark", "light"), count=2, shape=(20, 12))
    Path("new/photo.heic").write_bytes(b"")
    assert "left out, such as photo.heic" in command("predict", run, "new", "-o", "out.parquet").err
    found = pd.read_parquet("out.parquet").set_index("file")["prediction"].to_dict()
    assert found == {"=dark/0.png": "07", "=dark/1.png": "07", "light/0.png": "7", "light/1.png": "7"}
    assert "wrote 1 rows" in command("transform", run, "new/light/0.png", "-o", "z.csv").out
