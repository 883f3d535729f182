"""Everything known about one person's clones, as numbers and in words."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from hemaclone import fitness, risk
from hemaclone.text import NOTICE, Displayed, counted, listed, percent

NAME = ["gene", "variant"]
HORIZON = 10
"""The years that every risk here covers."""
NOT_COVERED = "No model of healthy carriers covers this person."
_MOST_NAMED, _MOST_PAIRS = 3, 4
_LONGEST_WAIT = 20  # years
_CHRS = "Clonal haematopoiesis risk score"
_DRIVER_LIST = "The list of Jaiswal et al. (2017) and Vlasschaert et al. (2023), with additions."
_percent = partial(percent, figures=2)


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Displayed):
    """The result of `assess`. Intervals are 90%, and a part that could not be done is None.

    Attributes
    ----------
    about
        ``person``, ``age``, ``sex`` and any blood counts.
    drivers
        Each variant as in `risk.Carriers.clones`, largest first. Those ``counted`` enter the risk
        and CHRS, if their ``vaf`` at the latest test is above 0.
    alert
        What an NPM1 mutation, FLT3-ITD or fusion signifies. With one, no model is applied.
    cytopenia
        A warning of blood counts so low that the figures do not cover them.
    notes, last_test
        `risk.Carriers.notes`, and the age at the latest test.
    growth, forecast, follow_up
        `fitness.fit`'s result, its forecast for each year from today, and its waits for a retest,
        for every somatic clone that has been detected.
    risk, chrs
        The person's rows of `risk.Model.predict` and `risk.chrs`.
    outlook
        The ten-year risk at each later age of the forecast, if alive and free of AML then.
    unfitted
        Why there is no ``growth``, if there is none.
    """

    about: pd.Series
    drivers: pd.DataFrame
    alert: str
    cytopenia: str
    notes: str
    last_test: float
    growth: fitness.Result | None
    forecast: pd.DataFrame | None
    risk: pd.Series | None
    outlook: pd.DataFrame | None
    chrs: pd.Series
    follow_up: pd.DataFrame | None
    depth: float
    unfitted: str

    @property
    def present(self) -> pd.DataFrame:
        """The rows of ``drivers`` that enter the risk."""
        return self.drivers[self.drivers["counted"] & (self.drivers["vaf"] > 0)]

    @cached_property
    def clones(self) -> pd.DataFrame:
        """Every number about each variant, side by side."""
        table = self.drivers.assign(name=self.drivers["gene"] + " " + self.drivers["variant"])
        if self.growth is None or self.forecast is None or self.follow_up is None:
            return table
        parts = [
            self.growth.clones.drop(columns=["person", "vaf", "age"]).rename(
                columns={"lower": "fitness_lower", "upper": "fitness_upper"}
            ),
            self.forecast.drop_duplicates(NAME, keep="last").rename(
                columns={"vaf": "ahead", "lower": "ahead_lower", "upper": "ahead_upper"}
            ),
            self.follow_up[[*NAME, "years"]],
        ]
        for part in parts:
            table = table.merge(part, how="left", on=NAME)
        return table

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each ``question``, with the ``answer`` in words and the ``model`` behind it."""
        cohort = (self.growth.prior if self.growth else fitness.pretrained()).cohort
        growth = (
            f"Growth model from {cohort}, with 5% false discoveries. Fitness "
            "is the growth rate at a VAF of 1%: 0.1 a year is a doubling in seven years. Larger "
            "clones grow more slowly."
        )
        again = "The same growth model"
        pool = f", with {self.growth.pool_size:,.0f} stem cells" if self.growth else ""
        parts = {
            "Which are drivers?": (_drivers(self), _DRIVER_LIST),
            "Which are growing?": (_lacks_growth(self) or _growing(self), growth),
            "When did they arise?": (
                _lacks_growth(self) or _onset(self),
                f"{again}{pool} and steady growth from one cell.",
            ),
            "Which are in the same cells?": (
                _lacks_growth(self) or _related(self),
                f"{again}, which names a relation from a probability of 90%.",
            ),
            "How large will they be?": (
                _lacks_growth(self) or _forecast(self),
                f"{again}, in which a person's clones share the blood. On real people its "
                "forecasts are little better than assuming no change, so go by the intervals.",
            ),
            "What is the risk of AML?": (
                self.alert or _risk(self),
                f"Model from {risk.pretrained().cohort}, anchored to UK incidence and mortality.",
            ),
            "How might that change?": (
                NOT_COVERED if self.alert else _lacks_risk(self) or _outlook(self),
                "The joint forecast in the EPIC risk model, with the uncertainty of both. The "
                "pair has not been validated together.",
            ),
            "What is the CHRS?": (
                risk.describe_chrs(self.chrs),
                risk.CHRS_NOTE.replace("CHRS", _CHRS, 1),
            ),
            "When to test again?": (
                _lacks_growth(self) or _retest(self),
                f"{again}, at 80% power if the clone follows its median forecast.",
            ),
        }
        if self.alert:  # no model was applied, so none is cited
            parts |= {question: (parts[question][0], "") for question in [*parts][1:]}
        if self.alert or self.cytopenia:
            parts["When to test again?"] = "Now, as a haematologist advises. Do not wait.", ""
        rows = [(question, *part) for question, part in parts.items()]
        return pd.DataFrame(rows, columns=["question", "answer", "model"])

    @cached_property
    def variants(self) -> pd.DataFrame:
        """A row for each variant, written out for reading."""
        table = self.clones
        verdict = table["driver"].astype(object).map({True: "yes", False: "no"}).fillna("uncertain")
        vafs = table["vaf"].map(_percent).mask(table["vaf"] == 0, "not detected")
        columns = {"Variant": table["name"], "Driver": verdict, "Why": table["reason"], "VAF": vafs}
        if self.forecast is not None and self.follow_up is not None:
            age = self.forecast["age"].max()
            written = {
                "Fitness a year": ("fitness", "{0:z.2f} ({1:z.2f} to {2:z.2f})".format),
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

    @property
    def heading(self) -> str:
        """The person, with their age and sex where known."""
        person, age, sex = self.about[["person", "age", "sex"]]
        return ", ".join([person, *[f"aged {age // 1:.0f}"] * pd.notna(age), *filter(None, [sex])])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The parts that could be done, as tables of numbers to save."""
        parts = {
            "findings": self.findings,
            "drivers": self.drivers,
            "clones": self.growth and self.growth.clones,
            "relations": self.growth and self.growth.relations,
            "tree": self.growth and self.growth.trees,
            "forecast": self.forecast,
            "risk": None if self.risk is None else pd.DataFrame([self.risk]),
            "outlook": self.outlook,
            "chrs": pd.DataFrame([self.chrs]),
            "follow_up": self.follow_up,
        }
        return {name: table for name, table in parts.items() if table is not None}

    def shortened(self, years: int) -> Assessment:
        """The same, with only the first `years` of the forecast and the outlook."""
        if self.forecast is None:
            return self
        ages = self.forecast["age"]
        forecast = self.forecast[ages <= ages.min() + years].reset_index(drop=True)
        outlook = None if self.outlook is None else self.outlook.head(years)
        return replace(self, forecast=forecast, outlook=outlook)

    def __repr__(self) -> str:
        lines = [
            f"{question}\n  {answer}" + (model and f"\n  [{model}]")
            for question, answer, model in self.findings.to_numpy()
        ]
        return "\n".join([*self._opening(), *lines])

    def _shown(self) -> list[str | pd.DataFrame]:
        said = [
            f"{question} {answer}" + (model and f" [{model}]")
            for question, answer, model in self.findings.to_numpy()
        ]
        return [*self._opening(), *said, *[self.variants] * bool(len(self.drivers))]

    def _opening(self) -> list[str]:
        return [*filter(None, [self.alert, self.cytopenia]), f"Person {self.heading}. {NOTICE}"]


def _lacks_growth(page: Assessment) -> str:
    if page.drivers.empty and page.growth is None:
        return "There are no variants."
    return page.unfitted


def _lacks_risk(page: Assessment) -> str:
    lacking = [name for name in ("age", "sex") if pd.isna(page.about[name])]
    return f"Needs the person's {listed(lacking)}." if lacking else ""


def _drivers(page: Assessment) -> str:
    table = page.clones
    is_found, is_sure = table["vaf"] > 0, table["verdict"] == "driver"
    groups = {
        "Drivers: {}.": is_found & is_sure,
        "Uncertain, and counted as drivers: {}.": is_found & table["counted"] & ~is_sure,
        "Not drivers: {}.": is_found & ~table["counted"],
        "Not detected at the last test: {}.": ~is_found,
    }
    said = [text.format(_names(table[rows], 6)) for text, rows in groups.items() if rows.any()]
    return " ".join(said) or "There are no variants."


def _growing(page: Assessment) -> str:
    assert page.growth
    table = page.growth.clones.sort_values("fitness", ascending=False)
    table["name"] = (table["gene"] + " " + table["variant"]).str.strip()
    is_serial, trend = table["visits"] > 1, table["trend"]
    told = is_serial & (trend != "unexplained") & (is_serial.cumsum() <= _MOST_NAMED)
    said = [
        f"{row.name} {_verdict(row.trend, row.p_growing)}: its fitness is {row.fitness:z.2f} a "
        f"year (90% interval {row.lower:z.2f} to {row.upper:z.2f})."
        for row in table[told].itertuples()
    ]
    groups = {
        "Also growing: {}.": (trend == "growing") & ~told,
        "Shrinking: {}.": (trend == "shrinking") & ~told,
        "Not shown to be growing: {}.": is_serial & (trend == "unclear") & ~told,
        "Needs a second visit for {}; until then the figures are the gene's.": ~is_serial,
    }
    said += [text.format(_names(table[rows])) for text, rows in groups.items() if rows.any()]
    for text, rows in page.growth.cautions.items():
        if rows.any():
            said.append(f"Caution for {_names(table[rows[table.index]])}: {text}.")
    return " ".join([*said, *page.growth.doubts])


def _verdict(trend: str, p_growing: float) -> str:
    if trend != "unclear":
        return f"is {trend}"
    return (
        "may be growing, but the reads alone are not enough"
        if p_growing > 0.5
        else "is not shown to be growing"
    )


def _related(page: Assessment) -> str:
    assert page.growth
    pairs, said = page.growth.relations, []
    if pairs.empty:
        return "There is only one variant to follow."
    sentences = {
        "same": "{0} and {1} are in the same cells",
        "inside": "{0} arose in a cell with {1}",
        "around": "{1} arose in a cell with {0}",
        "apart": "{0} and {1} are in separate cells",
        "undecided": "The readings cannot tell whether {0} and {1} share cells, or how",
    }
    for relation, sentence in sentences.items():
        for pair in pairs[pairs["relation"] == relation].itertuples():
            names = f"{pair.gene} {pair.variant}", f"{pair.other_gene} {pair.other_variant}"
            said.append(sentence.format(*map(str.strip, names)) + ".")
    if more := len(said[_MOST_PAIRS:]):
        unsure = min((pairs["relation"] == "undecided").sum(), more)
        said[_MOST_PAIRS:] = [
            f"Of {counted(more, 'other pair')}, the readings leave {unsure} undecided."
        ]
    return " ".join(said)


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
    if table.empty:
        return "No variant has readings that can be carried forward."
    return f"At age {table['age'].max():.0f}, a test would show {listed(said)}."


def _risk(page: Assessment) -> str:
    if page.risk is None:
        return f"{_lacks_risk(page)} {page.notes}".strip()
    estimate, lower, upper, population = page.risk[["risk", "lower", "upper", "population"]]
    last = page.last_test
    stale = [f"the last test was at {last:.0f}"] * bool(page.about["age"] > last + 1)
    cautions = "; ".join(filter(None, [page.risk["flags"], *stale]))
    said = (
        f"{_percent(estimate)} within {HORIZON} years (90% interval {_percent(lower)} to "
        f"{_percent(upper)}), against {_percent(population)} for others of this age and sex."
    )
    return " ".join(filter(None, [said, page.notes, cautions and f"Caution: {cautions}."]))


def _outlook(page: Assessment) -> str:
    if page.outlook is None:
        unexplained = "A driver's readings fit no steady course, so there is no outlook."
        return (
            page.unfitted or unexplained if len(page.present) else "There is no driver to forecast."
        )
    age, *estimate, population = page.outlook.iloc[-1]
    oldest = risk.pretrained().ages[1]
    return (
        f"If alive and free of AML at {age:.0f}, the {HORIZON}-year risk would then be "
        f"{_interval(*estimate)}, against {_percent(population)}."
    ) + f" The risk model has seen no one over {oldest:.0f}." * bool(age > oldest)


def _retest(page: Assessment) -> str:
    if page.clones["trend"].eq("unexplained").any():
        return "Soon, to confirm readings that fit no steady course."
    table = page.clones.query("p_growing > 0.5 and years <= @_LONGEST_WAIT")
    if table.empty and len(full := page.clones.query("trend == 'growing' and vaf >= 0.35")):
        return f"{_names(full)} grew to fill most of the blood, so do not wait for a further rise."
    if table.empty:
        return (
            f"No growth is likely to show within {_LONGEST_WAIT} years at {page.depth:,.0f} reads."
        )
    soonest = table.sort_values(["counted", "years"], ascending=[False, True]).iloc[0]
    return (
        f"If {soonest['name']} grows as forecast, a test of {page.depth:,.0f} reads would probably "
        f"show the rise {soonest['years']:.1f} years after the last."
    )


def _names(table: pd.DataFrame, most: int = _MOST_NAMED) -> str:
    return listed(list(table["name"]), most=most)


def _interval(estimate: float, lower: float, upper: float) -> str:
    return f"{_percent(estimate)} ({_percent(lower)} to {_percent(upper)})"
