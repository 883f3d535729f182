import numpy as np
import pandas as pd
import pytest

from hemaclone import io
from hemaclone.subgroups.engine import coding


@pytest.mark.parametrize(
    ("name", "values", "levels", "codes"),
    [
        ("TET2", [0, 0], (0, 1), [0, 0]),
        ("TET2", [True, False], (0, 1), [1, 0]),
        ("TET2", ["Yes", "no ", "1"], (0, 1), [1, 0, 1]),
        ("stage", [4, 1, 2.0], (1, 2, 4), [2, 0, 1]),
        ("sex", ["M", "F", "male", "NA"], ("F", "M"), [1, 0, 1, -1]),
        ("therapy", ["none", "HMA", "hma"], ("HMA", "none"), [1, 0, 0]),
        ("risk", pd.Categorical(["high", "low"], ["low", "mid", "high"]), ("low", "high"), [1, 0]),
        ("hb", [8.5, 9, 12, np.nan], ("≤ 9", "> 9"), [0, 0, 1, -1]),
        ("capped", [0.5, 2, 2], ("≤ 0.5", "> 0.5"), [0, 1, 1]),
        ("BM blasts (%)", [10, 10.5, 20, 21], ("≤ 10", "> 10 to 20", "> 20"), [0, 1, 1, 2]),
        ("PB_Blast", [0, 0.5, 30, 40], ("≤ 0", "> 0"), [0, 1, 1, 1]),
    ],
)
def test_levels_and_codes(name, values, levels, codes):
    column = pd.Series(values, name=name)
    variable = coding.describe(column)
    assert variable.levels == levels
    assert variable.encode(column).tolist() == codes


def test_new_patients_are_cut_where_the_fitted_ones_were():
    variable = coding.describe(pd.Series([50, 70], name="age"), [60, 75])
    assert variable.encode(pd.Series([60, 61, 99, None])).tolist() == [0, 1, 2, -1]


def test_names_match_in_any_case_but_a_gain_is_not_a_loss():
    assert coding.match(["HLA.A", "-7", "+8"], ["hla-a", "+7", "+8"]) == {
        "HLA.A": "hla-a",
        "+8": "+8",
    }
    with pytest.raises(io.InputError, match="could each be TET2"):
        coding.match(["TET2"], ["tet2", "Tet2"])


@pytest.mark.parametrize(
    ("values", "cuts", "message"),
    [
        ([*range(10), "<5"], None, "Row 10, column 'x': '<5' is text in a column of numbers"),
        ([1.5, np.inf], None, "not a finite number"),
        ([f"P{i}" for i in range(40)], None, "40 different values.*call it 'person'"),
        ([1, 2], [3, 2], "rising numbers"),
    ],
)
def test_refusals(values, cuts, message):
    with pytest.raises(io.InputError, match=message):
        coding.describe(pd.Series(values, name="x"), cuts)
