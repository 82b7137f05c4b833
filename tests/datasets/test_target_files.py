import numpy as np
import pandas as pd
import pytest

from rgm_sdrl.datasets.pairs import pair
from rgm_sdrl.datasets.user import table
from rgm_sdrl.errors import InputError

ROWS = pd.DataFrame({"subject": np.arange(30) + 500, "dose": np.arange(30) / 4})
TARGETS = pd.DataFrame({"subject": ROWS.subject, "y": 3 * ROWS.dose})
SHUFFLED = TARGETS.sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture
def load(tmp_path):
    def from_files(rows, targets, index=False, **options):
        rows.to_csv(tmp_path / "rows.csv", index=index)
        targets.to_csv(tmp_path / "targets.csv", index=index)
        return table(tmp_path / "rows.csv", target_file=tmp_path / "targets.csv", **options)

    return from_files


def is_matched(data):
    return data.y.tolist() == (3 * data.x.dose).tolist() and data.y_test.tolist() == (3 * data.x_test.dose).tolist()


@pytest.mark.parametrize(
    "targets",
    [
        SHUFFLED,
        SHUFFLED[["y", "subject"]],
        SHUFFLED.rename(columns={"subject": "person"}),
        SHUFFLED.astype(float),
        pd.concat([SHUFFLED, SHUFFLED[:2]]),
        TARGETS[["y"]],
    ],
    ids=["shuffled", "id last", "another name", "ids as floats", "copied rows", "no id"],
)
def test_each_row_gets_its_own_target(targets, load):
    data = load(ROWS, targets, id="subject")
    assert is_matched(data)
    assert sum(data.rows) == 30


def test_row_numbers_yield_to_an_id(load):
    renamed = {"subject": "subject_id"}
    assert is_matched(load(ROWS.rename(columns=renamed), SHUFFLED.rename(columns=renamed), index=True))


def test_several_ids_name_a_row_together(load):
    def split(frame):
        return frame.assign(subject=frame.subject // 3, visit=frame.subject % 3)

    assert is_matched(load(split(ROWS), split(SHUFFLED), id=["subject", "visit"]))


def test_long_ids_and_classes_stay_exact_and_rows_without_a_target_are_counted(load):
    targets = SHUFFLED.assign(y=SHUFFLED.subject % 2 + 2**60, subject=SHUFFLED.subject + 2**60)
    data = load(ROWS.assign(subject=ROWS.subject + 2**60), targets[3:], id="subject")
    assert data.y.tolist() == [int(4 * dose) % 2 + 2**60 for dose in data.x.dose]
    assert data.caveats == ["3 row(s) without a target left out"]


@pytest.mark.parametrize(
    ("targets", "options", "words"),
    [
        (SHUFFLED, {}, "set dataset.id=subject"),
        (SHUFFLED, {"index": True}, "set dataset.id=subject"),
        (SHUFFLED.replace({"subject": {501: 502}}), {"id": "subject"}, "'502' has several targets"),
        (SHUFFLED.assign(subject=range(30)), {"id": "subject"}, "no id of"),
        (SHUFFLED[["y"]].assign(id=range(30)), {"id": "subject"}, "are not those of"),
    ],
)
def test_rows_that_cannot_be_matched_stop_the_run(targets, options, words, load):
    with pytest.raises(InputError, match=words):
        load(ROWS, targets, **options)


def test_a_pair_is_matched_by_its_ids_and_not_by_its_row_numbers(tmp_path):
    files = tmp_path / "x.csv", tmp_path / "y.csv"
    for frame, file in zip((ROWS, SHUFFLED), files):
        frame.rename(columns={"subject": "cell_id"}).to_csv(file)
    data = pair(*files, partners="id")
    assert (3 * data.x.dose.iloc[data.partners[:, 0]]).tolist() == data.y.y.iloc[data.partners[:, 1]].tolist()
    with pytest.raises(InputError, match="same ids in another order"):
        pair(*files, partners="rows")
