import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from torch import nn

from rgm_sdrl import SAVE, SDRL, ConvexRGM, RGMAligner, RGMSampler, Trainer, load, storage
from rgm_sdrl.baselines.neural import DCorAE
from rgm_sdrl.errors import InputError
from rgm_sdrl.networks import Pretrained
from rgm_sdrl.persistence.migrations import FORMAT

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["a", "b", "c"])
MIXED, LABELS = X.assign(kind=["u", "v"] * 30), np.array(["no", "yes", "yes"] * 20)
IMAGES = RNG.integers(0, 255, (60, 8, 8, 3), dtype=np.uint8)
pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (RGMAligner(n_init=2, cost_y="bilinear", discrepancy="sinkhorn"), X, X[["b", "a"]] ** 2),
        (RGMSampler(2, lam_cycle=1.0), X, None),
        (RGMSampler(), MIXED, None),
        (ConvexRGM(), X, X**2),
        (SDRL(), MIXED, LABELS),
        (SDRL(recipe="stable", network="densenet10", augment=True), IMAGES, LABELS),
        (SDRL(network=Pretrained("test_resnet", 16, download=False)), IMAGES, LABELS),
        (DCorAE(), X, X[["a", "b"]]),
        (SAVE(), MIXED, X["a"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_opens_whole_and_without_its_device(model, x, y, tmp_path, device, monkeypatch):
    if "trainer" in model.get_params():
        model.set_params(trainer=Trainer(steps=3, batch_size=16, device=device))
    expected = model.fit(x, y).transform(x)
    model.save(tmp_path / "model")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    opened = load(tmp_path / "model")
    np.testing.assert_allclose(opened.transform(x), expected, atol=0 if device == "cpu" else 5e-3)
    assert set(vars(opened)) == set(vars(model)) - {"snapshots_", "_last_seed", "_training_rows"}
    assert type(clone(opened)) is type(model) and "cuda" not in (tmp_path / "model" / "model.json").read_text()
    if hasattr(model, "history_"):
        pd.testing.assert_frame_equal(opened.history_, model.history_)
    if isinstance(model, RGMAligner):
        assert opened.evaluate(x, y) == model.evaluate(x, y)


def factory(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 5), nn.BatchNorm1d(5), nn.Dropout(0.2), nn.Linear(5, outputs))


@pytest.mark.parametrize("kind", [SDRL, RGMSampler, RGMAligner])
def test_a_users_network_trains_and_is_passed_again_to_load(kind, tmp_path, device):
    model = kind(network=factory, trainer=Trainer(steps=3, device=device), random_state=0).fit(X, X**2)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model", network=factory).transform(X), model.transform(X), atol=1e-5)
    with pytest.raises(InputError, match="network=your_factory"):
        load(tmp_path / "model")
    with pytest.raises(InputError, match="does not fit"):
        load(tmp_path / "model", network=nn.Linear)


@pytest.fixture
def saved(tmp_path):
    SAVE().fit(X, X["a"]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("harm", [lambda b: b[: len(b) // 2], lambda b: b.replace(b"1", b"0"), lambda b: b""])
def test_a_damaged_model_is_refused(saved, name, harm):
    (saved / name).write_bytes(harm((saved / name).read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load(saved)


def test_a_newer_format_is_refused(saved):
    (saved / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        load(saved)


def test_a_file_cannot_name_other_classes(saved):
    model = {"class": "subprocess.Popen", "parameters": {}, "fitted": {}}
    checksum = storage.digest(json.dumps(model).encode(), (saved / "weights.safetensors").read_bytes())
    storage.write_json(saved / "model.json", {"model": model, "sha256": checksum}, FORMAT)
    with pytest.raises(InputError, match="does not know"):
        load(saved)


def test_saving_replaces_a_model_but_never_another_folder(saved):
    SAVE(1).fit(X, X["a"]).save(saved)
    assert load(saved).n_components == 1
    with pytest.raises(InputError, match="not a saved model"):
        load(saved).save(saved.parent)


def components_in(folder):
    return load(folder).n_components if (folder / "model.json").exists() else None


def assert_tidy(folder):
    assert {file.name for file in folder.iterdir()} == {"model.json", "weights.safetensors"}


@pytest.fixture
def at_each_change(monkeypatch):
    """Saves a model, and calls `act` before and after each call that changes the disk."""

    def save(model, folder, act):
        def watched(change):
            def call(*arguments, **options):
                act()
                change(*arguments, **options)
                act()

            return call

        with monkeypatch.context() as patch:
            for name in ("fsync", "replace", "rename", "unlink"):
                patch.setattr(os, name, watched(getattr(os, name)))
            model.save(folder)

    return save


@pytest.fixture
def after_each_kill(at_each_change, tmp_path_factory):
    """Copies of the folder as a kill would leave it, at each moment of a save."""

    def copies(model, folder):
        root, found = tmp_path_factory.mktemp("killed"), []

        def copy():
            found.append(root / str(len(found)))
            if folder.exists():
                shutil.copytree(folder, found[-1])

        at_each_change(model, folder, copy)
        return found

    return copies


@pytest.mark.parametrize("start", ["no folder", "an empty folder", "a model"])
def test_a_save_that_is_killed_leaves_the_old_model_or_the_new(start, after_each_kill, tmp_path):
    first, second, third = (SAVE(count).fit(X, X["a"]) for count in (1, 2, 3))
    folder = tmp_path / "model"
    if start != "no folder":
        folder.mkdir()
    if start == "a model":
        first.save(folder)
    old = components_in(folder)
    killed = after_each_kill(second, folder)
    assert {components_in(copy) for copy in killed} == {old, 2}
    for copy in killed:  # and so does the next save, whatever the first left behind
        survivor = components_in(copy)
        assert {components_in(again) for again in after_each_kill(third, copy)} == {survivor, 3}
        assert_tidy(copy)


def test_ctrl_c_in_a_save_leaves_the_old_model_or_the_new(saved, at_each_change):
    older, newer = (SAVE(count).fit(X, X["a"]) for count in (1, 2))
    moments = []
    at_each_change(newer, saved, lambda: moments.append(len(moments)))
    survivors = set()
    for fatal in moments:
        older.save(saved)
        clock = iter(range(99))

        def interrupt(clock=clock, fatal=fatal):
            if next(clock) == fatal:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            at_each_change(newer, saved, interrupt)
        survivors.add(components_in(saved))
        assert not list(saved.glob(".partial*"))
    assert survivors == {1, 2}


def test_private_weights_stay_private_throughout_a_save(saved, at_each_change):
    (saved / "weights.safetensors").chmod(0o600)
    modes = set()
    at_each_change(
        SAVE(1).fit(X, X["a"]),
        saved,
        lambda: modes.update(file.stat().st_mode & 0o777 for file in saved.glob("*.safetensors")),
    )
    assert modes == {0o600}


@pytest.mark.parametrize("dtype", [np.uint16, np.uint64])
def test_unsigned_labels_are_saved(dtype, tmp_path):
    labels = np.array([3, np.iinfo(dtype).max // 4096] * 10, dtype)
    SDRL(trainer=Trainer(steps=2)).fit(np.random.default_rng(0).normal(size=(20, 3)), labels).save(tmp_path / "m")
    classes = load(tmp_path / "m").classes_
    assert classes.dtype == dtype and classes.tolist() == labels[:2].tolist()


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
def test_saving_spares_another_programs_file_of_the_same_name(name, tmp_path):
    (tmp_path / name).write_text('{"format": 1, "trees": []}')
    with pytest.raises(InputError, match="not a saved model"):
        SAVE().fit(X, X["a"]).save(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, '{"format": 1, "trees": []}')]


def test_saving_into_the_working_folder_keeps_it_and_its_permissions(tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    for count in (1, 2):
        SAVE(count).fit(X, X["a"]).save(".")
    assert load(".").n_components == 2 and tmp_path.stat().st_mode & 0o777 == 0o700


def test_load_names_an_argument_that_it_cannot_use(saved):
    with pytest.raises(InputError, match="nettwork"):
        load(saved, nettwork=factory)
