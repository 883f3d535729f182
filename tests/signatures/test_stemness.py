"""LSC17's weights, symbols and gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hemaclone.io import InputError, SetAsideWarning
from hemaclone.signatures import lsc17
from hemaclone.signatures.compare.stemness import LSC17_WEIGHTS
from hemaclone.uncertainty import DoubtfulResultWarning


@pytest.mark.parametrize("symbols", ["gene_2016", "current_symbol"])
def test_each_gene_has_its_weight_under_either_symbol(reference_dir, symbols):
    table = pd.read_csv(reference_dir / "signatures/lsc17_weights.tsv", sep="\t")
    expression = pd.DataFrame(np.eye(18, 17), [*table[symbols].str.title(), "TP53"])
    assert_allclose(lsc17(expression), table["weight"])


def test_a_partial_score_must_be_asked_for(reference_dir):
    path = reference_dir / "signatures/inputs/bullinger_expr.tsv.gz"
    expression = pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False)
    with pytest.raises(InputError, match=r"11 of the 17.*allow_missing"):
        lsc17(expression)
    with pytest.warns(DoubtfulResultWarning, match="11 of the 17"):
        score = lsc17(expression, allow_missing=True)
    assert (score.count(), len(score.attrs["genes"])) == (116, 11)


def test_a_missing_value_is_never_taken_for_zero():
    expression = pd.DataFrame(1.0, list(LSC17_WEIGHTS), ["a", "b"])
    expression.loc["CD34", "b"] = np.nan
    with pytest.warns(SetAsideWarning, match="no score to 1 sample.*'b'"):
        assert_allclose(lsc17(expression), [sum(LSC17_WEIGHTS.values()), np.nan])
    with pytest.raises(InputError, match="without CD34"):
        lsc17(expression[["b"]])
    with pytest.raises(InputError, match=r"none of the LSC17 genes.*'a'"):
        lsc17(expression.T, allow_missing=True)


def test_symbols_older_than_the_paper():
    old = {"SMIM24": "C19orf77", "NYNRIN": "KIAA1305", "FAM30A": "C14orf110", "ZBTB46": "BTBD4"}
    expression = pd.DataFrame(np.eye(17), list(LSC17_WEIGHTS)).rename(index=old | {"CPXM1": "CPXM"})
    assert_allclose(lsc17(expression), list(LSC17_WEIGHTS.values()))
