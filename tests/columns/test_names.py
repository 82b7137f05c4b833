"""Named columns are matched by name or refused, and cells' counts are checked."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from rgm_sdrl.align.views import CountComponents
from rgm_sdrl.columns.arrays import dense
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError

COUNTS = np.random.default_rng(0).poisson(3, (30, 4)).astype("float32")


def cells(genes, matrix=COUNTS):
    anndata = pytest.importorskip("anndata")
    anndata.settings.allow_write_nullable_strings = True
    data = anndata.AnnData(matrix)
    data.var_names = list(genes)
    return data


@pytest.mark.parametrize(("trained", "given"), [("abcd", [4, 5, 6, 7]), ([4, 5, 6, 7], "abcd"), ("abcd", "wxyz")])
def test_other_names_are_never_taken_by_position(trained, given):
    schema, _ = Schema.fit(pd.DataFrame(COUNTS, columns=list(trained)), "X")
    with pytest.raises(InputError, match="lacks the column"):
        schema.numbers(pd.DataFrame(COUNTS, columns=list(given)), "X")
    np.testing.assert_array_equal(schema.numbers(pd.DataFrame(COUNTS), "X"), COUNTS)


def test_an_arrow_table_is_matched_by_name():
    table = pa.table(dict(zip("abcd", COUNTS.T)))
    np.testing.assert_array_equal(Schema.fit(table, "X")[0].numbers(table.select(list("dbca")), "X"), COUNTS)


def test_a_repeated_gene_is_taken_only_in_the_training_order():
    schema, _ = Schema.fit(cells("abcc"), "X")
    np.testing.assert_array_equal(schema.numbers(cells("abcc"), "X"), COUNTS)
    with pytest.raises(InputError, match="named 'c'"):
        schema.numbers(cells("bacc"), "X")


def test_a_repeated_gene_that_the_model_does_not_use_is_no_obstacle():
    schema, _ = Schema.fit(cells("ab", COUNTS[:, :2]), "X")
    np.testing.assert_array_equal(schema.numbers(cells("cbca"), "X"), COUNTS[:, [3, 1]])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_cells_and_their_raw_are_read(layout, tmp_path):
    data = cells("abcd", layout(COUNTS))
    data.raw = data
    data.write_h5ad(tmp_path / "cells.h5ad")
    backed = pytest.importorskip("anndata").read_h5ad(tmp_path / "cells.h5ad", backed="r")
    schema, _ = Schema.fit(cells("dcba"), "X")
    for given in (backed, backed.raw, data.raw):
        np.testing.assert_array_equal(dense(schema.numbers(given, "X")), COUNTS[:, ::-1])


@pytest.mark.parametrize("values", [np.log1p(COUNTS), COUNTS / COUNTS.sum(1, keepdims=True)], ids=["logged", "shares"])
def test_counts_refuses_what_are_no_counts(values):
    with pytest.raises(InputError, match="give the raw counts"):
        CountComponents.fit(values, "X")
    with pytest.raises(InputError, match="give the raw counts"):
        CountComponents.fit(COUNTS, "X").transform(sparse.csr_array(values), "X")


def test_counts_takes_a_few_fractions():
    shared_reads = COUNTS + np.array([0.5, 0, 0, 0])
    assert CountComponents.fit(shared_reads, "X").transform(shared_reads, "X").shape == (30, 4)
