import pandas as pd
import pytest

from hemaclone import io, risk, stats, survival

USERS = [
    lambda rows: stats.concordance(rows, rows["x"]),
    lambda rows: risk.fit_cox(rows, groups={"all": ["x"]}),
    lambda rows: survival.kaplan_meier(rows, time="stop"),
]
ROWS = pd.DataFrame({"stop": [1, 2, 3], "event": [1, 0, 1], "x": [3, 1, 2]}, [*"abc"])


@pytest.mark.parametrize("use", USERS)
@pytest.mark.parametrize(
    ("column", "values", "fault"),
    [
        ("stop", pd.array([1, None, None], "Int64"), "missing"),
        ("stop", [1, "soon", "late"], "'soon' is not a finite number"),
        ("event", [1, 2, 2], "neither 1"),
    ],
)
def test_every_user_of_follow_up_places_a_fault_alike(use, column, values, fault):
    with pytest.raises(io.InputError, match=fault) as caught:
        use(ROWS.assign(**{column: values}))
    assert (caught.value.row, caught.value.column, caught.value.other_rows) == ("b", column, 1)


@pytest.mark.parametrize("use", USERS)
def test_a_duration_is_not_taken_for_years(use):
    with pytest.raises(io.InputError, match="Give it in years"):
        use(ROWS.assign(stop=pd.to_timedelta(ROWS["stop"], "D")))
