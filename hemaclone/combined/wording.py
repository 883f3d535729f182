"""An assessment in words."""

import numpy as np
import pandas as pd

from hemaclone import fitness, risk
from hemaclone.combined.assessment import HORIZON, Assessment
from hemaclone.risk.wording import percent, source
from hemaclone.text import listed

_MOST_NAMED = 3
_LONGEST_WAIT = 20  # years
_CHRS = "Clonal haematopoiesis risk score"
_COUNTS = {"rdw": "RDW", "mcv": "MCV"}


def findings(page: Assessment) -> pd.DataFrame:
    """Return each question with its answer and the model behind it."""
    growth = f"Growth model from {fitness.pretrained().cohort}, with 5% false discoveries. "
    growth += "Fitness is the growth rate at a VAF of 1%: 0.1 a year is a doubling in seven years. "
    growth += "Larger clones grow more slowly."
    again = "The same growth model (SardiNIA)"
    pool = f", with {page.growth.pool_size:,.0f} stem cells" if page.growth else ""
    parts = {
        "Which are drivers?": (_drivers(page), "The eight rules of Abelson et al. (2018)."),
        "Which are growing?": (_lacks_growth(page) or _growing(page), growth),
        "When did they arise?": (
            _lacks_growth(page) or _onset(page),
            f"{again}{pool} and steady growth from one cell.",
        ),
        "How large will they be?": (
            _lacks_growth(page) or _forecast(page),
            f"{again}. There, forecasts were about as good as assuming no change, and too sure.",
        ),
        "What is the risk of AML?": (_lacks_risk(page) or _risk(page), source()),
        "How might that change?": (
            _lacks_risk(page) or _outlook(page),
            "The SardiNIA forecast in the EPIC risk model, with the uncertainty of both. The pair "
            "has not been validated together.",
        ),
        "What is the CHRS?": (_chrs(page), risk.CHRS_NOTE.replace("CHRS", _CHRS, 1)),
        "When to test again?": (
            _lacks_growth(page) or _retest(page),
            f"{again}, at 80% power if the clone follows its median forecast.",
        ),
    }
    rows = [(question, *part) for question, part in parts.items()]
    return pd.DataFrame(rows, columns=["question", "answer", "model"])


def variants(page: Assessment) -> pd.DataFrame:
    """Return a readable row for each variant."""
    table = page.clones
    verdict = table["driver"].astype(object).map({True: "yes", False: "no"}).fillna("undecided")
    columns = {"Variant": table["name"], "Driver": verdict, "VAF": table["vaf"].map(percent)}
    if page.forecast is not None and page.follow_up is not None:
        age = page.forecast["age"].max()
        written = {
            "Fitness a year": ("fitness", "{0:.2f} ({1:.2f} to {2:.2f})".format),
            "Age at onset": ("onset", "{0:.0f} ({1:.0f} to {2:.0f})".format),
            f"VAF at {age:.0f}": ("ahead", _interval),
        }
        for title, (name, write) in written.items():
            rows = table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()
            columns[title] = ["–" if np.isnan(row[0]) else write(*row) for row in rows]
        early = table["p_before_birth"] >= 0.5
        columns["Age at onset"] = np.where(early, "very early", columns["Age at onset"])
        waits = table["years"].where(table["years"] <= _LONGEST_WAIT)
        columns["Retest, years"] = waits.map("{:.1f}".format, na_action="ignore").fillna("–")
    return pd.DataFrame(columns)


def _lacks_growth(page: Assessment) -> str:
    if page.drivers.empty:
        return "There are no variants."
    return "" if page.growth else page.unfitted or "Needs the age at each test."


def _lacks_risk(page: Assessment) -> str:
    lacking = [name for name in ("age", "sex") if pd.isna(page.about[name])]
    return f"Needs the person's {listed(lacking)}." if lacking else ""


def _drivers(page: Assessment) -> str:
    table = page.clones
    undecided, counted = table["driver"].isna(), table["counted"]
    groups = {
        "Drivers: {}.": counted & ~undecided,
        "Possible drivers, and counted as such: {}.": counted & undecided,
        "Undecided, outside the risk model's genes, and not counted: {}.": ~counted & undecided,
        "Not drivers: {}.": ~counted & ~undecided,
    }
    said = [text.format(_names(table[rows], 6)) for text, rows in groups.items() if rows.any()]
    if undecided.any():
        said.append("Deciding needs a COSMIC count and population frequency for the exact change.")
    return " ".join(said) or "There are no variants."


def _growing(page: Assessment) -> str:
    assert page.growth
    table = page.clones.sort_values("fitness", ascending=False)
    growing, once = table["growing"].eq(True), table["visits"].eq(1)
    told = table["visits"].gt(1) & (table["visits"].gt(1).cumsum() <= _MOST_NAMED)
    said = [
        f"{row.name} {_verdict(row.growing, row.p_growing)}: its fitness is "
        f"{row.fitness:.2f} a year (90% interval {row.fitness_lower:.2f} to "
        f"{row.fitness_upper:.2f})."
        for row in table[told].itertuples()
    ]
    groups = {
        "Also growing: {}.": growing & ~told,
        "Not shown to be growing: {}.": table["visits"].gt(1) & ~growing & ~told,
        "Needs a second visit for {}; until then the figures are what the gene suggests.": once,
    }
    said += [text.format(_names(table[rows])) for text, rows in groups.items() if rows.any()]
    for pair in page.growth.shared.query("p_shared > 0.5")[:1].itertuples():
        names = f"{pair.gene} {pair.variant} and {pair.other_gene} {pair.other_variant}"
        said.append(f"{names} are probably in the same cells.")
    for row in page.growth.set_aside.itertuples():
        said.append(f"Set aside for {row.gene} {row.variant}: {row.reason}.")
    notes = {note for notes in table["note"].dropna() for note in notes.split("; ")}
    said += [f"Caution: {note}." for note in sorted(notes) if note and "one visit" not in note]
    return " ".join([*said, *page.growth.doubts])


def _verdict(is_called: bool, p_growing: float) -> str:
    if is_called:
        return "is growing"
    return (
        "may be growing, but the reads alone are not enough"
        if p_growing > 0.5
        else "shows no growth"
    )


def _onset(page: Assessment) -> str:
    said = [
        f"{row.name} at about {row.onset:.0f} ({row.onset_lower:.0f} to {row.onset_upper:.0f})"
        if row.p_before_birth < 0.5
        else f"{row.name} very early, or it once grew faster"
        for row in page.clones.dropna(subset="onset")[:_MOST_NAMED].itertuples()
    ]
    return "; ".join(said) + "." if said else "Only a clone that is probably growing can be dated."


def _forecast(page: Assessment) -> str:
    table = page.clones.dropna(subset="ahead").nlargest(_MOST_NAMED, "ahead")
    said = [
        f"{row.name} at {_interval(row.ahead, row.ahead_lower, row.ahead_upper)}"
        for row in table.itertuples()
    ]
    return f"At age {table['age'].max():.0f}, a test would show {listed(said)}."


def _risk(page: Assessment) -> str:
    assert page.risk is not None
    estimate, lower, upper, population = page.risk[["risk", "lower", "upper", "population"]]
    last = page.growth.visits["age"].max() if page.growth else page.about["age"]
    stale = [f"the last test was at {last:.0f}"] * bool(page.about["age"] > last + 1)
    cautions = "; ".join(filter(None, [page.risk["flags"], *stale]))
    return (
        f"{percent(estimate)} within {HORIZON} years (90% interval {percent(lower)} to "
        f"{percent(upper)}), against {percent(population)} for others of this age and sex."
    ) + (cautions and f" Caution: {cautions}.")


def _outlook(page: Assessment) -> str:
    if page.outlook is None:
        return page.unfitted or "There is no driver to forecast."
    age, *estimate, population = page.outlook.iloc[-1]
    oldest = risk.pretrained().ages[1]
    return (
        f"If alive and free of AML at {age:.0f}, the {HORIZON}-year risk would then be "
        f"{_interval(*estimate)}, against {percent(population)}."
    ) + f" The risk model has seen no one over {oldest:.0f}." * bool(age > oldest)


def _chrs(page: Assessment) -> str:
    score, group, best, worst, missing = page.chrs[["score", "group", "best", "worst", "missing"]]
    if pd.isna(best):
        return "It does not apply: there is no driver at a VAF of 2% or more."
    if pd.notna(score):
        return f"{score:g}, which is {group} risk."
    needs = listed([_COUNTS.get(name, name) for name in missing.split(", ")])
    return f"From {best:g} to {worst:g}, which is {group} risk. Needs {needs}."


def _retest(page: Assessment) -> str:
    table = page.clones.query("p_growing > 0.5 and years <= @_LONGEST_WAIT")
    if table.empty:
        return (
            f"No growth is likely to show within {_LONGEST_WAIT} years at {page.depth:,.0f} reads."
        )
    soonest = table.sort_values(["counted", "years"], ascending=[False, True]).iloc[0]
    return (
        f"{soonest['years']:.1f} years after the last test, one of {page.depth:,.0f} reads would "
        f"probably show a rise in {soonest['name']}, if it is growing as forecast."
    )


def _names(table: pd.DataFrame, most: int = _MOST_NAMED) -> str:
    return listed(list(table["name"]), most=most)


def _interval(estimate: float, lower: float, upper: float) -> str:
    return f"{percent(estimate)} ({percent(lower)} to {percent(upper)})"
