"""The figures of the default risk model, as HoloViews objects for notebooks and dashboards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.text import percent
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, INK, LINES, ORANGE, figure
from hemaclone.uncertainty import INTERVAL
from hemaclone.vocabulary import normalise_gene

if TYPE_CHECKING:
    from hemaclone.risk.model import Model
    from hemaclone.risk.score.lead_time import Validation

_COLORS = LINES[:-1]  # all but grey
_VAFS = 0.002, 0.5
_AGES = 40, 85


def by_vaf(
    model: Model,
    genes: Sequence[str],
    *,
    age: float = 70,
    sex: str = "male",
    years: float = 10,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw the absolute risk from one clone against its VAF, for each of up to six genes.

    A line is dashed where the model is extrapolating: above that gene's largest VAF in the
    training data, below the smallest of any gene, or throughout for a gene that it never saw.
    """
    names = [normalise_gene(g) or g for g in ([genes] if isinstance(genes, str) else genes)]
    if not 0 < len(names) <= len(_COLORS):
        raise ValueError(f"Name 1 to {len(_COLORS)} genes, not {len(names)}.")
    person = model.predict(pd.DataFrame({"age": [age], "sex": [sex]}), years=years).iloc[0]
    smallest, bands, lines = model.genes["smallest_vaf"].min(), [], []
    reached = [person["population"]]
    for gene, color in zip(names, _COLORS, strict=False):
        largest = model.genes["largest_vaf"].get(gene, 0)
        vaf = np.union1d(np.geomspace(*_VAFS, 60), np.clip([smallest, largest], *_VAFS))
        scores = model.log_ratios([gene] * len(vaf), vaf)
        ages, sexes = np.full(len(vaf), person["age"]), np.full(len(vaf), person["sex"])
        draws = model.risk(ages, sexes, scores, years)
        risk, (lower, upper) = draws[:, 0], np.quantile(draws[:, 1:], INTERVAL, axis=1)
        seen = (smallest <= vaf) & (vaf <= largest)
        beyond = (vaf <= smallest) | (largest <= vaf)
        bands.append(marks.band(vaf, lower, upper, color=color, alpha=0.12))
        lines += [
            marks.line(vaf, np.where(seen, risk, np.nan), gene, color=color),
            marks.line(vaf, np.where(beyond, risk, np.nan), color=color, dash="dashed"),
        ]
        reached += [lower.min(), upper.max()]
    population = marks.line(_VAFS, person["population"], "Population", color=INK, dash="dotted")
    return figure(
        [*bands, *lines, population],
        title=f"One clone in a {'man' if person['sex'] == 'male' else 'woman'} of {age:g}",
        xlabel="VAF; dashed beyond the training data",
        ylabel=f"AML within {years:g} years, 90% band",
        xlim=_VAFS,
        logx=True,
        xticks=marks.percent_ticks([0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]),
        **marks.log_percent(reached),
        legend="right",
        simulated=simulated,
    )


def by_age(
    model: Model,
    clones: pd.DataFrame | Mapping[str, float],
    *,
    sex: str = "male",
    age: float | None = None,
    years: float = 10,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw the risk of someone found to have these clones at each age, beside the population's.

    The clones are the same size at every age, so this is no forecast of one person's course.

    Parameters
    ----------
    clones
        A table of ``gene`` and ``vaf``, or ``{gene: vaf}``.
    age
        An age to mark.
    """
    if isinstance(clones, Mapping):
        clones = pd.DataFrame({"gene": list(clones), "vaf": list(clones.values())})
    ages = _ages_around(age)
    people = pd.DataFrame({"person": np.arange(len(ages)).astype(str), "age": ages, "sex": sex})
    variants = people[["person"]].merge(clones[["gene", "vaf"]], how="cross")
    table = model.predict(people, variants, years=years)
    return predictions_by_age(
        table, mutated=len(clones) > 0, age=age, years=years, simulated=simulated
    )


def _ages_around(age: float | None) -> np.ndarray:
    marked = [] if age is None else [age]
    return np.union1d(np.arange(min([_AGES[0], *marked]), max([_AGES[1], *marked]) + 1), marked)


def predictions_by_age(
    table: pd.DataFrame,
    *,
    mutated: bool,
    age: float | None = None,
    years: float = 10,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw `by_age` from `Model.predict`'s rows for one person at each age."""
    if table["risk"].isna().any():
        raise ValueError(table["flags"].iloc[0])
    table = table[table["age"].isin(_ages_around(age))]
    ages = table["age"].to_numpy()
    label = "With these mutations" if mutated else "With no mutation"
    layers = [
        marks.band(ages, table["lower"], table["upper"], alpha=0.16),
        marks.line(ages, table["risk"], label),
        marks.line(ages, table["population"], "Population", color=INK, dash="dotted"),
    ]
    if age is not None:
        layers.append(marks.dots([age], table["risk"][ages == age], size=10))
    return figure(
        layers,
        title="Risk by age",
        xlabel="Age at the test (years)",
        ylabel=f"AML within {years:g} years, 90% band",
        xlim=(ages[0] - 1, ages[-1] + 1),
        **marks.log_percent(table[["lower", "upper", "risk", "population"]]),
        legend="bottom",
        simulated=simulated,
    )


def contributions(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw `Model.contributions` for one person, or `Model.summary`, largest first.

    Flagged clones are orange. Allow about 20 pixels of height for each row.
    """
    if table.empty:
        raise ValueError("There is no mutation to draw.")
    table = table.reset_index().sort_values("hazard_ratio", ascending=False)
    names, title = table["gene"].str.slice(0, 16), "Each gene at a VAF of 10%"
    if "vaf" in table:
        names += " " + table["vaf"].map(percent)
        title = "What each mutation contributes"
    rows, layers = -np.arange(len(table)), []
    flagged = table.get("flag", pd.Series("", table.index)).to_numpy() != ""
    for chosen, color, label in ((~flagged, BLUE, ""), (flagged, ORANGE, "Little or no data")):
        if chosen.any():
            layers += marks.forest(rows[chosen], table[chosen], "hazard_ratio", label, color=color)
    powers = range(max(int(np.log10(table[["upper", "hazard_ratio"]].max(axis=None))), 0) + 2)
    ticks = [10.0**power for power in powers]
    return marks.ratio_figure(
        layers,
        ticks,
        title=title,
        xlabel="Hazard ratio against no mutation, 95% interval",
        xlim=(0.8, 1.3 * ticks[-1]),
        **marks.named_rows(names),
        legend="bottom_right",
        simulated=simulated,
    )


def screening(
    table: pd.DataFrame, *, chosen: tuple[float, float] | None = None, simulated: bool = False
) -> hv.Overlay:
    """Draw the positive predictive value of `Model.screening` by age, for each threshold.

    ``chosen`` is an age and a threshold whose value is marked, with its 90% interval.
    """
    layers: list[hv.Element] = [
        marks.line(rows["age"], rows["ppv"], f"Ratio ≥ {threshold:g}", color=color)
        for (threshold, rows), color in zip(
            reversed(list(table.groupby("threshold"))), _COLORS, strict=False
        )
    ]
    shown = table[["ppv"]]
    if chosen:
        row = table[(table[["age", "threshold"]] == chosen).all(axis=1)]
        layers += marks.intervals(row["age"], row, "ppv", color=INK, size=9, alpha=1)
        shown = table[["ppv_lower", "ppv_upper"]]
    return figure(
        layers,
        title="How many who test positive get AML",
        xlabel="Age at screening (years)",
        ylabel="Positive predictive value",
        xlim=(table["age"].min() - 1, table["age"].max() + 1),
        **marks.log_percent(shown),
        legend="right",
        simulated=simulated,
    )


def thresholds(
    table: pd.DataFrame, *, chosen: float | None = None, simulated: bool = False
) -> hv.Overlay:
    """Draw what assays of different sensitivity achieve.

    Parameters
    ----------
    table
        A row for each assay: ``vaf`` (the smallest that it detects), the held-out ``concordance``
        and the share of ``cases`` with a detected driver. Optional are the concordance's ``lower``
        and ``upper``, and the share of ``controls``. A row with no concordance shows only shares.
    chosen
        A threshold to mark.
    """
    table = table.sort_values("vaf")
    places = np.arange(len(table))  # evenly spaced, since a log axis has no place for zero
    layers: list[hv.Element] = []
    if chosen is not None:
        at = places[table["vaf"] == chosen]
        layers.append(marks.boxes(at - 0.3, 0, at + 0.3, 1, color=GREY, alpha=0.16))
    for name, color in (("cases", ORANGE), ("controls", GREY)):
        if name in table:
            label = f"{name.capitalize()} with a driver"
            dots = marks.dots(places, table[name], label, color=color, marker="square", size=6)
            layers += [marks.line(places, table[name], color=color), dots]
    ranked = table.reindex(columns=["concordance", "lower", "upper"])
    layers += marks.intervals(places, ranked, "concordance", "Held-out concordance", size=8)
    return figure(
        layers,
        title="What a less sensitive assay loses",
        xlabel="Smallest VAF detected",
        ylabel="Share, or concordance",
        ylim=(0, 1),
        **marks.named_columns(percent(vaf) if vaf else "any" for vaf in table["vaf"]),
        legend="bottom",
        simulated=simulated,
    )


def by_lead_time(result: Validation, *, simulated: bool = False) -> hv.Overlay:
    """Draw each model's AUC at each lead time, with its 95% interval, beside the baselines'."""
    table, names = result.summary, list(result.scores)
    if len(names) > len(LINES):
        raise ValueError(f"The figure has room for {len(LINES)} models and baselines.")
    cases = table.groupby("lead_time")["cases"].first()
    axis = marks.named_columns(f"{lead:g} ({count:,})" for lead, count in cases.items())
    layers: list[hv.Element] = [marks.line(axis["xlim"], 0.5, color=GREY, dash="dotted")]
    shifts = 0.11 * (np.arange(len(names)) - (len(names) - 1) / 2)
    for name, color, shift in zip(names, LINES, shifts, strict=False):
        x, own = np.arange(len(cases)) + shift, table.xs(name, level="model")
        marker = "square" if name in result.baselines else "circle"
        layers += marks.intervals(x, own, "auc", name, size=7, color=color, marker=marker)
    return figure(
        layers,
        title="Telling future cases from controls",
        xlabel="Years before diagnosis (number of cases)",
        ylabel="AUC, with 95% interval",
        ylim=(min(0.5, table[["auc", "lower"]].min(axis=None)) - 0.03, 1.01),
        **axis,
        legend="bottom",
        simulated=simulated,
    )


def by_visit(visits: pd.DataFrame, diagnosis: float, *, simulated: bool = False) -> hv.Overlay:
    """Draw the ten-year risk that one person would have been given at each visit before AML.

    Parameters
    ----------
    visits
        A row of `Model.predict` for each visit. A withheld risk is marked at the top.
    diagnosis
        The age at diagnosis.
    """
    axis = marks.log_percent([*visits[["lower", "population"]].min().dropna(), 1])
    given, withheld = visits.dropna(subset="risk"), visits["age"][visits["risk"].isna()]
    layers = [
        marks.line(diagnosis, axis["ylim"], "Diagnosis", color=INK, dash="dotted"),
        marks.line(visits["age"], visits["population"], "Population", color=GREY),
        *marks.intervals(given["age"], given, "risk", "At the visit", size=7),
    ]
    if len(withheld):
        layers.append(
            marks.dots(withheld, 0.8, "Withheld", color=ORANGE, marker="triangle", size=9)
        )
    return figure(
        layers,
        title="Risk of AML at each visit",
        xlabel="Age (years)",
        ylabel="Within 10 years, with 90% interval",
        xlim=marks.padded([*visits["age"], diagnosis], 0.05),
        **axis,
        legend="bottom",
        simulated=simulated,
    )
