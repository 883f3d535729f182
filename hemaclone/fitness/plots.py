"""The figures of the Bayesian fit, as HoloViews objects for notebooks and dashboards alike."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.text import percent
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, INK, LINES, ORANGE, figure, style
from hemaclone.uncertainty import DoubtfulResultWarning

if TYPE_CHECKING:
    from hemaclone.fitness.result import Result

FITNESS = "Fitness (per year)"
MOST_VARIANTS = 18
"""Of one person's variants, how many are drawn."""
NO_GENE = "chromosomal"
"""Stands in for the gene of the changes that have none."""
_COLORS = LINES[:-1]  # grey is for zeros
_STEPS = 13  # ages at which a fit or a forecast is worked out
_TOPS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5)  # each has round fifths


def person(
    result: Result,
    person: str,
    years: float = 10,
    depth: float | None = None,
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw one person's readings, each variant's fitted course and, dashed, its forecast.

    Lines are the median true VAF. A band holds 90% of what a test would report. Readings of zero
    sit in a shaded strip below the log axis, and a line too low for the axis is left out. Past
    `MOST_VARIANTS`, the title says that only the largest are drawn. Colours follow `fish`.

    Parameters
    ----------
    years
        How far to forecast beyond the person's last visit.
    depth
        Of the test behind the bands; by default, that of the variant's last visit. Infinity gives
        the interval of the true VAF.
    """
    visits = result.visits
    visits = visits[visits["person"] == person]
    if visits.empty:
        raise ValueError(f"No person {person!r} was fitted. Name one as in result.clones.")
    if not years > 0:
        raise ValueError(f"years must be above 0, not {years}.")
    variants = sorted(
        (rows for _, rows in visits.groupby(["gene", "variant"], sort=False)),
        key=lambda rows: -rows["vaf"].iloc[-1],
    )
    title = _short(f"Person {person}" if person else "One person", 40)
    if len(variants) > MOST_VARIANTS:
        title += f": the largest {MOST_VARIANTS} of {len(variants)} variants"
        variants = variants[:MOST_VARIANTS]
    first, last = visits["age"].min(), visits["age"].max()
    courses = _courses(result, variants, last + years, depth)
    faintest = np.fmax(pd.concat(courses)["vaf"].min(), 0.1 / visits["depth"].median())
    axis = marks.FractionAxis.around([*visits["vaf"], faintest])
    span = first - 0.03 * (last + years - first), last + years

    bands, lines, dots = [], [], []
    names = [f"{rows['gene'].iloc[0]} {rows['variant'].iloc[0]}".strip() for rows in variants]
    looks: Any = _looks(names, result.tree(person))
    for name, rows, course, (marker, color) in zip(names, variants, courses, looks, strict=True):
        lower, upper = course[["lower", "upper"]].clip(lower=axis.zero).to_numpy().T
        shade = min(0.16, 0.5 / len(variants))
        bands.append(marks.band(course["age"], lower, upper, color=color, alpha=shade))
        course = course.assign(vaf=course["vaf"].where(course["vaf"] >= axis.edge))
        fitted, ahead = course.iloc[:_STEPS], course.iloc[_STEPS:]
        lines.append(marks.line(fitted["age"], fitted["vaf"], color=color))
        lines.append(marks.line(ahead["age"], ahead["vaf"], color=color, dash="dashed"))
        label = _short(name) + ("" if rows["gene"].iloc[0] else " (cells)")
        readings = hv.Scatter((rows["age"], axis.place(rows["vaf"])), label=label)
        dots.append(style(readings, color=color, marker=marker, size=8))
    return figure(
        [axis.strip(span), *bands, *lines, *dots],
        title=title,
        xlabel="Age (years); dashed lines are forecasts",
        ylabel="VAF, with 90% bands",
        xlim=span,
        **axis.on("y"),
        legend="right",
        simulated=simulated,
    )


def _looks(names: list[str], tree: pd.DataFrame) -> list[tuple[str, str]]:
    """A different marker and colour for each variant: its clone's colour, while markers last."""
    colors = _colors(tree.set_index("clone")["parent"])
    wanted = {
        name: colors[clone]
        for clone, variants in zip(tree["clone"], tree["variants"], strict=True)
        for name in variants.split(" + ")
    }
    free, looks = list(product(["circle", "square", "triangle"], _COLORS)), []
    for name in names:
        looks.append(next((look for look in free if look[1] == wanted.get(name)), free[0]))
        free.remove(looks[-1])
    return looks


def _colors(parents: pd.Series) -> dict[int, str]:
    """For each clone, the least used of the colours that its nearest ancestors lack."""
    colors, around = {0: GREY}, {0: [GREY]}
    for clone, parent in zip(parents.index, parents, strict=True):
        free = [color for color in _COLORS if color not in around[parent][1 - len(_COLORS) :]]
        colors[clone] = min(free, key=[*colors.values()].count)
        around[clone] = [*around[parent], colors[clone]]
    return colors


def _courses(
    result: Result, variants: list[pd.DataFrame], until: float, depth: float | None
) -> list[pd.DataFrame]:
    """Each variant's true ``vaf`` and a test's interval, over its visits and then beyond them."""
    targets = []
    for rows in variants:
        first, last = rows["age"].iloc[[0, -1]]
        ages = np.linspace([first, last], [last, until], _STEPS).T.ravel()
        targets.append(pd.DataFrame({"age": ages, **rows.iloc[0][["person", "gene", "variant"]]}))
    asked = pd.concat(targets, ignore_index=True)
    with warnings.catch_warnings(action="ignore", category=DoubtfulResultWarning):  # no line, then
        course = result.forecast(asked, depth=depth)
        course["vaf"] = result.forecast(asked, depth=np.inf)["vaf"]
    return [rows for _, rows in course.groupby(np.arange(len(course)) // (2 * _STEPS))]


def fish(result: Result, person: str, years: float = 10, *, simulated: bool = False) -> hv.Overlay:
    """Draw one person's clones, each inside its parent, to `years` after their last visit.

    A clone's thickness is its median share of cells, with the clones inside it; its height on the
    axis means nothing. The tree is the likeliest, and "?" marks a placement whose probability is
    below 0.9. The years in which every clone is too small to see are left out. There is no
    forecast if a variant is unexplained, and the title says if some variants are not in the tree.
    """
    history = result.history(person, years=years)
    tested = result.clones.loc[result.clones["person"] == person, "age"]
    visits = np.union1d(result.visits.loc[result.visits["person"] == person, "age"], tested)
    clones = history.groupby("clone")[["parent", "variants", "p_parent"]].first()
    cells = history.pivot_table(index="age", columns="clone", values="cells")
    ages, total = cells.index.to_numpy(), cells.loc[:, clones["parent"] == 0].sum(axis=1)
    top = next((top for top in _TOPS if 1.25 * total.max() <= top), 1)
    first, last = visits[[0, -1]]
    start = min(first - 1, (total > top / 200).idxmax())
    has_forecast = years > 0 and np.isclose(ages[-1], last + years)
    room = 0.22 * (ages[-1] - start)  # for the words on either side of the visits
    left = max(0, min(start, first - room))
    right = max(ages[-1], last + room * (1 if has_forecast else 0.05))
    floors, gaps = _nested(cells, clones["parent"], top)
    spots = _spots(floors.loc[left:], gaps.loc[left:], right - left, top)

    bands, colors = [], _colors(clones["parent"])
    for clone, parent, variants, p_parent in clones.itertuples():
        doubt = "" if p_parent >= 0.9 else "?"
        place = f" (in {parent}{doubt})" if parent else " (?)" if doubt else ""
        label = f"{clone}. {marks.shortened(variants, 26, ending=11)}{place}"
        born = slice(max(np.argmax(cells[clone] > 0) - 1, 0), None)
        outline = ages[born], floors[clone].iloc[born], (floors[clone] + cells[clone]).iloc[born]
        bands.append(marks.outlined_band(*outline, label, color=colors[clone]))
    notes = [marks.text(first, 1.05 * top, ["inferred  "], align="right")]
    if has_forecast:
        bands.append(marks.band([last, right], 0, top, color="#FFFFFF", alpha=0.4))
        notes.append(marks.text(last, 1.05 * top, ["  forecast"], align="left"))
    if not (clones["p_parent"] >= 0.9).all():
        notes.append(marks.line(np.nan, np.nan, "? = placement undecided", alpha=0))
    title = _short(f"Person {person}" if person else "One person", 30)
    names = clones["variants"].str.split(" + ", regex=False).explode()
    if (drawn := (~names.str.endswith(", second copy")).sum()) < len(tested):
        title += f": the largest {drawn} of {len(tested)} variants"
    return figure(
        [
            *bands,
            marks.segments(
                visits[:, None], [0, 1.08 * top], color=INK, line_width=1, dash="dotted"
            ),
            marks.dots(*spots, color="#FFFFFF", size=14, alpha=0.9),
            marks.text(spots[0], spots[1], map(str, clones.index), size=10),
            *notes,
        ],
        title=title,
        xlabel="Age (years); dotted lines are visits",
        ylabel="Share of cells" + (f" (axis stops at {percent(top)})" if top < 1 else ""),
        xlim=(left, right),
        ylim=(0, 1.1 * top),
        yticks=marks.percent_ticks(np.linspace(0, top, 6).tolist()),
        **marks.long_legend(len(clones) + 1),
        simulated=simulated,
    )


def _nested(
    cells: pd.DataFrame, parents: pd.Series, top: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each clone's lower edge, and the even gap that its own cells leave around its children."""
    floors, gaps = {0: pd.Series(0.0, cells.index)}, {}
    for clone in [0, *parents.index]:
        children = [cells[child] for child in parents.index[parents == clone]]
        gaps[clone] = (cells.get(clone, top) - sum(children)) / (len(children) + 1)
        edge = floors[clone] + gaps[clone]
        for child in children:
            floors[child.name], edge = edge, edge + child + gaps[clone]
    return pd.DataFrame(floors)[parents.index], pd.DataFrame(gaps)[parents.index]


def _spots(floors: pd.DataFrame, gaps: pd.DataFrame, width: float, top: float) -> np.ndarray:
    """Ages and heights for the clones' numbers: on their own cells, and clear of each other."""
    ages, spots = floors.index.to_numpy(), np.full((floors.shape[1], 2), np.inf)
    inside = (ages > ages[0] + 0.04 * width) & (ages < ages[-1] - 0.04 * width)
    for row, (floor, gap) in enumerate(zip(floors.to_numpy().T, gaps.to_numpy().T, strict=True)):
        places = np.column_stack([ages, floor + gap / 2])
        clear = np.linalg.norm((places[:, None] - spots) / [width, top], axis=2).min(axis=1)
        # The last key counts most, and the widest place breaks a tie.
        spots[row] = places[np.lexsort([gap, clear.clip(max=0.08), inside, gap > 0])[-1]]
    return spots.T


def genes(
    result: Result,
    published: Mapping[str, float] | None = None,
    fewest: int = 10,
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw each gene's mean fitness with its interval, and the median of its variants.

    An asterisk marks a gene whose figure is mostly the prior's, not this table's.

    Parameters
    ----------
    published
        Fitness per year by gene, to draw beside the estimates.
    fewest
        Genes with fewer variants are left out. Each gene's number follows its name.
    """
    table = result.genes
    most = table["variants"].max()
    table = table[table["variants"] >= fewest]
    if table.empty:
        raise ValueError(f"No gene has {fewest} variants. Pass fewest={most} or less.")
    rows = -np.arange(len(table))
    layers = [
        marks.line(0, [0.6, rows[-1] - 0.6], color=GREY, line_width=1),
        *marks.forest(rows, table, "fitness", "Mean, 90% interval"),
        marks.dots(table["median"], rows, "Median of variants", color=INK, marker="diamond"),
    ]
    quoted = table["gene"].map(dict(published or {})).astype(float)
    if quoted.notna().any():
        theirs = marks.dots(quoted, rows, "Published", color=ORANGE, marker="triangle", size=8)
        layers.append(theirs)
    names = table["gene"].replace("", NO_GENE).map(_short) + table["variants"].map(" ({:,})".format)
    names += np.where(table["mostly_prior"], "*", "")
    return figure(
        layers,
        title="Fitness by gene",
        xlabel=FITNESS + ("; * is mostly prior" if table["mostly_prior"].any() else ""),
        xlim=_padded([0, *table[["lower", "upper", "median"]].to_numpy().ravel(), *quoted]),
        **marks.named_rows(names),
        legend="bottom_right",
        simulated=simulated,
    )


def growth(result: Result, *, fdr: float | None = None, simulated: bool = False) -> hv.Overlay:
    """Draw each variant's fitness against its last VAF, marking those that are called growing.

    ``fdr`` is by default the result's.
    """
    fdr = result.fdr if fdr is None else fdr
    clones = result.clones.assign(growing=result.clones["q_value"] <= fdr)
    axis = marks.FractionAxis.around(clones["vaf"])
    limits = _padded([0, *clones["fitness"]])
    layers = [
        axis.strip(limits, upright=True),
        marks.line(axis.limits, 0, color=GREY, line_width=1),
    ]
    for label, growing, color in [("Not shown to grow", False, GREY), ("Growing", True, BLUE)]:
        rows = clones[clones["growing"] == growing]
        dots = hv.Scatter((axis.place(rows["vaf"]), rows["fitness"]), label=label)
        layers.append(style(dots, color=color, size=5, alpha=0.65))
    return figure(
        layers,
        title=f"{clones['growing'].sum():,} growing at an FDR of {percent(fdr)}",
        xlabel="VAF at the last visit",
        ylabel=FITNESS,
        **axis.on("x"),
        ylim=limits,
        legend="bottom",
        simulated=simulated,
    )


def agreement(kept: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Count the variants kept by each combination of filters, from a true/false column for each."""
    groups = [
        chosen
        for size in range(kept.shape[1], 0, -1)
        for chosen in combinations(kept.columns, size)
    ]
    counts = np.array([(kept == kept.columns.isin(g)).all(axis=1).sum() for g in groups])
    names = [" + ".join(group) if len(group) > 1 else f"{group[0]} only" for group in groups]
    # A limit that seldom changes, so that a slider only sends new lengths.
    widest = 1.15 * 2 ** np.ceil(np.log2(max(counts.max(), 8)))
    texts = [f"{count:,}" for count in counts]
    numbers = marks.text(counts + 0.05 * widest, -np.arange(len(groups)), texts, size=12)
    return figure(
        [marks.bars(counts, alpha=0.85), numbers],
        title="Which filters keep a variant",
        xlabel="Variants",
        xlim=(0, widest),
        **marks.named_rows(names),
        simulated=simulated,
    )


def forecasts(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw forecasts against what was then seen, beside the last value carried forward.

    The table has ``observed``, the forecast ``vaf`` with ``lower`` and ``upper``, and ``carried``.
    The legend gives each one's mean absolute error (MAE).
    """
    table = table[["observed", "vaf", "lower", "upper", "carried"]].dropna()
    error = table[["vaf", "carried"]].sub(table["observed"], axis=0).abs().mean()
    axis = marks.FractionAxis.around(table[["observed", "vaf", "carried"]])
    placed = table.clip(lower=axis.zero)
    seen, label = placed["observed"], f"Carried forward (MAE {error['carried']:.4f})"
    carried = marks.dots(seen, placed["carried"], label, color=ORANGE, size=3.5, alpha=0.7)
    label = f"Forecast (MAE {error['vaf']:.4f})"
    bars, dots = marks.intervals(seen, placed, "vaf", label, size=3.5, alpha=_faint(table))
    strips = axis.strip(axis.limits), axis.strip(axis.limits, upright=True)
    return figure(
        [*strips, bars, carried, dots, marks.diagonal(axis.floor, 1)],
        title="Forecast against outcome",
        xlabel="Observed VAF",
        ylabel="Predicted VAF, 90% interval",
        **axis.on("x"),
        **axis.on("y"),
        legend="bottom",
        simulated=simulated,
    )


def recovery(table: pd.DataFrame, *, simulated: bool = True) -> hv.Overlay:
    """Draw ``fitness``, with ``lower`` and ``upper``, against the simulated ``true_fitness``."""
    table = table[["true_fitness", "fitness", "lower", "upper"]].dropna()
    truth = table["true_fitness"]
    covered = truth.between(table["lower"], table["upper"]).mean()
    estimates = marks.intervals(truth, table, "fitness", size=3.5, alpha=_faint(table))
    return figure(
        [*estimates, marks.diagonal(truth.min(), truth.max())],
        title=f"{covered:.0%} of {len(table):,} covered",
        xlabel="True fitness (per year)",
        ylabel="Estimate, 90% interval",
        xlim=_padded(truth),
        simulated=simulated,
    )


def _padded(fitness: ArrayLike) -> tuple[float, float]:
    values = np.asarray(fitness, float)
    return np.nanmin(values) - 0.02, np.nanmax(values) + 0.02


def _faint(table: pd.DataFrame) -> float:
    """An opacity at which this many bars do not merge into a block."""
    return float(np.clip(4 / np.sqrt(len(table) + 1), 0.05, 0.6))


def _short(text: str, longest: int = 24) -> str:
    return marks.shortened(text, longest, ending=8)  # the end often tells two variants apart
