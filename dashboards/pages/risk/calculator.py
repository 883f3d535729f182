"""The tab that shows what screening everyone of an age would find."""

from functools import cache

import pandas as pd

from hemaclone import risk, ui
from hemaclone.risk import plots
from pages.risk.wording import percent, source

_WHO = {None: "people", "male": "men", "female": "women"}
_FEW = (
    "Fewer than 5 controls near this age test positive, so the predictive value is a rough guess."
)


def screen(*, age: int, threshold: float, years: int, sex: str | None) -> ui.Result:
    """Show the predictive value of a positive test, and the number needed to screen."""
    table = _yields(years, sex)
    rows = table[table["age"] == age].set_index("threshold")
    row, name = rows.loc[threshold], "At this age, with 90% intervals"
    readable = pd.DataFrame(
        {
            "Hazard ratio from": rows.index.astype(str),
            "Test positive": rows["positive"].map(percent),
            "Cases found": rows["sensitivity"].map(percent),
            "PPV": rows.apply(lambda r: f"{percent(r['ppv'])} ({_ppv_range(r)})", axis=1),
            "Number needed to screen": rows.apply(
                lambda r: f"{_about(r['nns'])} ({_nns_range(r)})", axis=1
            ),
        }
    )
    return ui.Result(
        answer=(
            f"Of {_WHO[sex]} screened at {age}, {percent(row['positive'])} would test positive, "
            f"and {percent(row['ppv'])} of those would get AML within {years} years (90% interval "
            f"{_ppv_range(row)}). Finding one future case takes about {_about(row['nns'])} tests "
            f"({_nns_range(row)}), and {percent(1 - row['sensitivity'])} of cases are missed."
        ),
        source=f"{source()} The scores are held-out ones. Finding a case is not preventing it.",
        cautions=[_FEW] if _positives(age, threshold, years) < 5 else [],
        figures={"Screening": plots.screening(table, chosen=(age, threshold))},
        tables={name: readable.reset_index(drop=True)},
        downloads={name: table.assign(years=years, sex=sex or "both")},
    )


@cache
def _yields(years: int, sex: str | None) -> pd.DataFrame:
    return risk.pretrained().screening(years=years, sex=sex)


def _positives(age: int, threshold: float, years: int) -> float:
    tallies = risk.pretrained().tallies.set_index(["age", "threshold", "years"])
    return tallies["positive_controls"][age, threshold, years]


def _ppv_range(row: pd.Series) -> str:
    return f"{percent(row['ppv_lower'])} to {percent(row['ppv_upper'])}"


def _nns_range(row: pd.Series) -> str:
    return f"{_about(row['nns_lower'])} to {_about(row['nns_upper'])}"


def _about(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
