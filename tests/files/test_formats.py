"""Word vectors, the formats that have a reader of their own, and those that have none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.datasets.user import table
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.tables import TableFile

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({"wage": RNG.normal(size=12), "hours": RNG.poisson(30, 12), "code": ["007", "a, b", "c"] * 4})
VECTORS = RNG.normal(size=(30, 3)).round(4)


def opened(path, content=None, **options):
    if content is not None:
        path.write_text(content)
    return TableFile(path, ReadOptions(**options))


def vector_lines(words, separator=" "):
    return "".join(separator.join([word, *map(str, vector)]) + "\n" for word, vector in zip(words, VECTORS))


@given(
    st.dictionaries(st.integers(0, 29), st.sampled_from(['"', '"so', 'so"', '5"x', ","])),
    st.sampled_from(" \t"),
    st.sampled_from(["", "30 3\n", "2000000 3\n"]),
)
def test_every_word_keeps_its_vector(tmp_path_factory, odd_words, separator, size):
    words = [odd_words.get(number, f"word{number}") for number in range(30)]
    file = opened(tmp_path_factory.mktemp("words") / "en.vec", size + vector_lines(words, separator))
    assert file.ids(file.names[:1]).iloc[:, 0].tolist() == words
    np.testing.assert_array_equal(file.cells.iloc[:, 1:], VECTORS)


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_a_quoted_cell_may_still_span_lines(separator, tmp_path):
    notes = CLEAN.assign(code=['say "no"\ntwice', "a\n\nb", "c"] * 4)
    file = opened(tmp_path / "notes.txt", notes.to_csv(sep=separator, index=False))
    assert file.cells.to_dict("list") == notes.to_dict("list")


def test_two_stray_quotes_in_a_csv_file_swallow_no_rows(tmp_path):
    with pytest.raises(InputError, match=r"row 3 .* quotes"):
        opened(tmp_path / "t.csv", 'a,note\n1,x\n2,"odd\n3,y\n4,a 5" disk\n5,z\n')


def test_a_short_first_row_is_the_size_only_if_it_counts_the_rows(tmp_path):
    rows = pd.DataFrame(VECTORS).to_csv(sep=" ", header=False, index=False)
    np.testing.assert_array_equal(opened(tmp_path / "m.txt", "30 3\n" + rows).cells, VECTORS)
    with pytest.raises(InputError, match="row 1"):
        opened(tmp_path / "m.txt", "31 2\n" + rows)


def test_a_percent_sign_starts_a_comment_or_a_name(tmp_path):
    file = opened(tmp_path / "t.csv", "% measured in May\n%fat,mass\n1.5,2\n2.5,3\n")
    assert file.cells.to_dict("list") == {"%fat": [1.5, 2.5], "mass": [2, 3]}


@pytest.mark.parametrize(("suffix", "counts"), [("xlsx", (100, 900)), ("csv", (2500, 9000))])
def test_a_header_of_three_wavelengths_is_no_row(suffix, counts, tmp_path):
    path = tmp_path / f"plate.{suffix}"
    wells = pd.DataFrame(RNG.integers(*counts, (40, 3)), [f"well {n}" for n in range(40)], [450, 520, 610])
    (wells.to_csv if suffix == "csv" else wells.to_excel)(path, index_label="Well")
    with pytest.raises(InputError, match="could be a header"):
        opened(path)
    assert opened(path, header=True).names == ["Well", "450", "520", "610"]


WRITERS = {
    "t.jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True, double_precision=15),
    "t.ndjson.gz": lambda path: CLEAN.to_json(path, orient="records", lines=True, double_precision=15),
    "t.feather": CLEAN.to_feather,
    "t.dta": lambda path: CLEAN.astype({"code": "category"}).to_stata(path, write_index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_table_or_says_that_it_is_damaged(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    file = opened(path)
    found = file.read(file.names).reset_index(drop=True)
    pd.testing.assert_frame_equal(found.astype({"code": str}), CLEAN, check_dtype=False, rtol=1e-12)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match=r"no JSON object|damaged|not a readable"):
        opened(path)


def test_json_lines_go_by_their_keys(tmp_path):
    file = opened(tmp_path / "t.jsonl", f'{{"a": 1, "b": {2**60 + 1}}}\n\n{{"c": true, "a": 2.5}}\n')
    found = file.read(file.names)
    assert found["a"].tolist() == [1, 2.5]
    assert found["b"].dropna().tolist() == [2**60 + 1]
    with pytest.raises(InputError, match=r"'a' in line 1 .* several values"):
        opened(tmp_path / "t.jsonl", '{"a": [1, 2]}\n')


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.sav", b"$FL2\xff\0", "an SPSS file"),
        ("t.sas7bdat", b"\0\0\xc2", "a SAS file"),
        ("t.RData", b"\x1f\x8b", "an R file"),
        ("t.unheard", b"\xff\xfd\0", "in no format that is read"),
        ("t.txt", b'{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "holds JSON"),
    ],
)
def test_a_format_without_a_reader_is_refused_by_name(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{words}.*save it as CSV or Parquet"):
        table(tmp_path / name)
