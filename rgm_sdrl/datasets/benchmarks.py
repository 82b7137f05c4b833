"""YearPredictionMSD, SNARE-seq and scikit-learn's digits."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from rgm_sdrl.datasets.downloads import Download, data_folder, ensure_files
from rgm_sdrl.datasets.records import Clouds, Labelled, with_test_rows
from rgm_sdrl.errors import InputError, check_count, check_flag
from rgm_sdrl.rows import subsample

YEAR_URL = "https://archive.ics.uci.edu/static/public/203/yearpredictionmsd.zip"
_YEAR_FILE = "YearPredictionMSD.txt"
_YEAR_ROWS = 515_345

SNARE_URL = "https://raw.githubusercontent.com/rsinghlab/SCOT/14649be6e14017dcfe7ba619091b33d1df55f6a9/data/SNARE/"
SNARE_MD5 = {
    "SNAREseq_atac_feat.npy": "eeb9661ed0ecd96e2f5bfe5fdd98499d",
    "SNAREseq_rna_feat.npy": "c703bde22047582e564400ed61785c1b",
    "SNAREseq_atac_types.txt": "8233b731b4227312b90a2f82cb4bb297",
}
_SNARE_ROWS = 1047


def year_prediction(path: str | None = None, n: int | None = None, folds: int = 5, seed: int = 0) -> Labelled:
    """A song's year from 90 audio features (Bertin-Mahieux 2011). `path` is a local text file, or its zip."""
    file = Path(path).expanduser() if path else data_folder() / "yearprediction" / _YEAR_FILE
    if not path:
        ensure_files(data_folder(), "yearprediction", [Download([YEAR_URL], [_YEAR_FILE])])
    layout = "UCI's layout: a year and 90 numbers a row, between commas, with no header"
    try:
        table = pd.read_csv(file, header=None, dtype=np.float32).dropna(how="all").to_numpy()
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not in {layout}; for other tables use dataset=table") from error
    if table.shape[1] != 91 or not np.isfinite(table).all():
        raise InputError(f"{file} is cut short, or not in {layout}; replace it")
    source = "full" if len(table) >= _YEAR_ROWS else "sample"
    if n is not None:
        table = table[subsample(len(table), check_count("dataset.n", n))]
    caveats = [f"data sample: {len(table):,} of {_YEAR_ROWS:,} rows"] if len(table) < _YEAR_ROWS else []
    return Labelled(x=table[:, 1:], y=table[:, 0], folds=folds, seed=seed, source=source, caveats=caveats)


def snare_seq(path: str | None = None, held_out: bool = False, seed: int = 0) -> Clouds:
    """Chromatin accessibility and expression of the same cells (GEO GSE126074, as prepared by SCOT).

    Rows are L2-normalized and one side is shuffled. With `held_out`, the two sides train on disjoint
    cells, two fifths each, and the last fifth is scored. `path` is a local folder with SCOT's files.
    """
    check_flag("dataset.held_out", held_out)
    folder = Path(path).expanduser() if path else data_folder() / "snare-seq"
    if not path:
        ensure_files(
            data_folder(), "snare-seq", [Download([SNARE_URL + name], [name], md5) for name, md5 in SNARE_MD5.items()]
        )
    *features, types = (folder / name for name in SNARE_MD5)
    try:
        x, y = (array / np.linalg.norm(array, axis=1, keepdims=True) for array in map(np.load, features))
        labels = np.loadtxt(types, dtype=int)
    except (ValueError, EOFError) as error:
        raise InputError(f"the files in {folder} are damaged; delete them, to download them again") from error
    if not len(x) == len(y) == len(labels):
        raise InputError(f"the files in {folder} differ in their number of cells; replace them")
    sample = len(x) < _SNARE_ROWS
    source, caveats = ("sample", [f"data sample: {len(x):,} of {_SNARE_ROWS:,} cells"]) if sample else ("full", [])
    order = np.random.default_rng(seed).permutation(len(x))
    if held_out:
        first, second, test = np.split(order, [2 * len(x) // 5, 4 * len(x) // 5])
        data = Clouds(
            x=x[first], y=y[second], x_test=x[test], y_test=y[test], labels_x=labels[test], labels_y=labels[test]
        )
        data.partners = np.column_stack([np.arange(len(test))] * 2)
    else:
        data = Clouds(x=x, y=y[order], labels_x=labels, labels_y=labels[order])
        data.partners = np.column_stack([order, np.arange(len(x))])
    data.source, data.caveats = source, caveats
    return data


def digits(test_fraction: float = 0.2, seed: int = 0) -> Labelled:
    """The 1,797 UCI digits of 8 x 8 pixels that scikit-learn ships, as rows."""
    x, y = load_digits(return_X_y=True)
    return with_test_rows(x, y, test_fraction, seed, source="full")
