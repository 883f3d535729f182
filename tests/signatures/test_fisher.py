"""Fisher's test against R, SciPy and a list of every table."""

from fractions import Fraction
from itertools import product
from math import factorial, prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import stats

from hemaclone.io import InputError, Upload
from hemaclone.signatures import mutation_tests, read_clinical
from hemaclone.signatures.compare import fisher

SUBTYPES = pd.Series(pd.Categorical(["HSC"] * 4 + ["GMP"] * 4, ["HSC", "GMP", "MEP"]))


def fisher_of(counts, **options):
    level, subtype = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return mutation_tests(pd.Series(subtype), pd.DataFrame({"gene": level}), **options).iloc[0]


def by_listing(counts):
    def tables(rows, columns):
        if not columns:
            yield ()
            return
        for cells in product(*(range(row + 1) for row in rows)):
            if sum(cells) == columns[0]:
                yield from (cells + rest for rest in tables(rows - cells, columns[1:]))

    def weight(cells):
        return Fraction(1, prod(map(factorial, cells)))

    weights = [*map(weight, tables(counts.sum(axis=1), counts.sum(axis=0).tolist()))]
    return float(sum(w for w in weights if w <= weight(counts.flat)) / sum(weights))


def test_target_matches_r(reference_dir):
    def read(name):
        return pd.read_csv(reference_dir / "signatures" / name, sep="\t", index_col=0)

    expected = read("fisher_target.tsv")
    labels = read("probabilities_target_cv.tsv")["mags"]
    labels = labels.astype(pd.CategoricalDtype(["HSC", "GMP", "MEP", "UC"]))
    calls = read("inputs/target_clinical.tsv")[expected.index][::-1]
    # R was given only "Yes" and "No", while the table also has "NO".
    result = mutation_tests(labels, calls.mask(calls == "NO"))
    assert mutation_tests(labels, calls)["n"].sum() == result["n"].sum() + 15
    assert_allclose(result["p"], expected["p"], rtol=1e-9)
    assert_allclose(result["q"], stats.false_discovery_control(expected["p"]), rtol=1e-9)
    assert set(result["method"]) == {"exact"}
    assert result.loc[2, ["n", "unknown", "mutated_MEP", "share_MEP"]].tolist() == [132, 5, 4, 0.2]
    assert result.loc[4, "counts"] == "High 4/2/0/2; Low 2/47/6/5; Standard 29/11/15/14"


def test_a_common_mutation_in_a_large_cohort_is_exact():
    # fisher.test(rbind(c(60, 45, 70, 20), c(134, 169, 108, 85)), workspace = 2e7)$p.value
    result = fisher_of([[60, 45, 70, 20], [134, 169, 108, 85]])
    assert (result["p"], result["method"]) == (pytest.approx(9.56831e-05, rel=1e-6), "exact")


@given(arrays(int, st.sampled_from([(2, 3), (2, 6), (3, 3), (4, 2)]), elements=st.integers(0, 3)))
def test_p_is_the_sum_over_every_table(counts):
    assume(counts.any(axis=0).sum() > 1 and counts.any(axis=1).sum() > 1)
    assert fisher_of(counts)["p"] == pytest.approx(by_listing(counts), rel=1e-10)


@given(arrays(int, (2, 2), elements=st.integers(1, 300)))
def test_two_by_two_matches_scipy(counts):
    assert fisher_of(counts)["p"] == pytest.approx(
        stats.fisher_exact(counts).pvalue, rel=1e-8, abs=0
    )


def test_monte_carlo_is_named_seeded_right_and_never_zero(monkeypatch):
    counts = [[8, 3, 5], [2, 9, 4], [5, 5, 6]]
    exact = fisher_of(counts)["p"]
    monkeypatch.setattr(fisher, "_MAX_PARTS", 10)
    result = fisher_of(counts)
    assert result["method"] == "Monte Carlo"
    assert result["p"] == pytest.approx(exact, abs=4 * np.sqrt(exact / fisher.DRAWS))
    assert result["p"] == fisher_of(counts)["p"] != fisher_of(counts, rng=1)["p"]
    assert fisher_of(30 * np.eye(3, dtype=int))["p"] == 1 / (fisher.DRAWS + 1)


@pytest.mark.parametrize(
    ("yes", "no", "unknown"),
    [(1, 0, np.nan), (True, False, None), ("YES ", "no", "Unknown"), ("+", "-", "")],
)
def test_spellings_agree(yes, no, unknown):
    calls = pd.DataFrame({"sample": range(8), "A": [yes, yes, yes, unknown, no, no, no, yes]})
    result = mutation_tests(SUBTYPES, calls[::-1]).iloc[0]
    assert result[["n", "unknown", "share_HSC", "share_GMP"]].tolist() == [7, 1, 1, 0.25]
    assert result["p"] == pytest.approx(1 / 7)


def test_a_variable_with_one_level_is_no_test():
    calls = pd.DataFrame({"A": [1] * 4 + [0] * 4, "never": 0, "blank": np.nan})
    result = mutation_tests(SUBTYPES, calls)
    assert result["method"].tolist() == ["exact", "not tested", "not tested"]
    assert_allclose(result["q"], [2 / 70, np.nan, np.nan])


def test_a_measurement_is_refused():
    with pytest.raises(InputError, match="'age' has 30 different values"):
        mutation_tests(pd.Series(["a", "b"] * 15), pd.DataFrame({"age": range(30)}))


@pytest.mark.filterwarnings("ignore:.*mostly numbers")
@pytest.mark.parametrize("absent", ["ND", "not detected", "neg", "WT"])
@pytest.mark.parametrize("unknown", ["", "not done", "NA", "Failed", "pending"])
def test_three_states_come_through_the_clinical_table(absent, unknown):
    cells = [1, 1, 1, unknown, absent, absent, 0, 1]
    text = "sample,A\n" + "\n".join(f"{at},{cell}" for at, cell in enumerate(cells))
    result = mutation_tests(SUBTYPES, read_clinical(Upload("calls.csv", text.encode()))).iloc[0]
    assert result[["n", "unknown", "share_HSC", "share_GMP"]].tolist() == [7, 1, 1, 0.25]


def test_tcga_samples_meet_their_patients():
    calls = pd.DataFrame({"sample": [f"TCGA-AB-280{n}" for n in range(8)], "A": [1] * 4 + [0] * 4})
    subtypes = SUBTYPES.rename("TCGA.AB.280{}.03A".format)
    assert mutation_tests(subtypes, calls[::-1]).loc[0, ["n", "share_HSC"]].tolist() == [8, 1]
    with pytest.raises(InputError, match="More than one sample belongs to 'TCGA-AB-2800'"):
        mutation_tests(subtypes.rename({"TCGA.AB.2801.03A": "TCGA.AB.2800.11A"}), calls)
    with pytest.raises(InputError, match="share no sample names"):
        mutation_tests(SUBTYPES.rename("TCGA-CD-280{}-03".format), calls)
