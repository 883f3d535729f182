"""The figures of cell-of-origin signatures, as HoloViews objects for notebooks and dashboards.

A subtype has the same colour in all of them, and unclassified samples are grey.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.signatures.training import UNCLASSIFIED
from hemaclone.ui.marks import padded, ratio_figure, segments
from hemaclone.ui.survival import kaplan_meier
from hemaclone.ui.theme import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    YELLOW,
    figure,
    style,
)

if TYPE_CHECKING:
    from hemaclone.signatures.classifier import Classifier
    from hemaclone.signatures.compare.outcomes import SubtypeSurvival

_COLORS = {"HSC": BLUE, "GMP": ORANGE, "MEP": GREEN, UNCLASSIFIED: GREY}
_PALE = "#C5CDD5"
_CORNERS = np.array([[0.5, 0.75**0.5], [0, 0], [1, 0]])
_LOW_TO_HIGH = ["#542788", "#8073AC", "#B2ABD2", "#D8DAEB", "#F7F7F7"]
_LOW_TO_HIGH += ["#FDDBC7", "#F4A582", "#D6604D", "#B2182B"]
_RATIO_TICKS = (0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30)
_NO_GRID = {"gridstyle": {"grid_line_alpha": 0}}


def colors(subtypes: Iterable[object]) -> dict[Any, str]:
    """Give each subtype its colour, whatever order they come in.

    >>> colors(["UC", "HSC"]) == {"HSC": BLUE, "UC": GREY}
    True
    """
    names = sorted(set(subtypes), key=str)
    taken = [_COLORS[str(name)] for name in names if name in _COLORS]
    spare = cycle([c for c in (PURPLE, RED, SKY, GREEN, ORANGE, BLUE, YELLOW) if c not in taken])
    return {name: _COLORS.get(str(name)) or next(spare) for name in names}


def components(
    scores: pd.DataFrame,
    explained: pd.Series,
    labels: ArrayLike,
    *,
    title: str = "Principal components",
    simulated: bool = False,
) -> hv.Overlay:
    """Draw the first two of `principal_components`, with each sample coloured by its label."""
    groups = pd.Series(labels, index=scores.index)  # a Series is matched by sample
    palette = colors(groups.dropna())
    layers = [
        _samples(rows["PC1"], rows["PC2"], str(name), palette[name], size=9)
        for name, rows in scores.groupby(groups, sort=False, observed=True)
    ]
    return figure(
        hv.Overlay(layers),
        title=title,
        xlabel=f"PC1 ({explained.iloc[0]:.0%} of variance)",
        ylabel=f"PC2 ({explained.iloc[1]:.0%})",
        xlim=padded(scores["PC1"]),
        ylim=padded(scores["PC2"]),
        legend="right",
        simulated=simulated,
    )


def cross_validation(
    classifier: Classifier, *, title: str = "Cross-validation", simulated: bool = False
) -> hv.Overlay:
    """Draw the held-out deviance against the penalty, for each alpha, and mark the lowest."""
    if (deviance := classifier.deviance) is None:
        raise ValueError("This classifier was not cross-validated: its settings were given.")
    penalties, layers = deviance.index.to_numpy(float), []
    shades = np.linspace((158, 202, 225), (8, 48, 107), deviance.shape[1]).astype(np.uint8)
    for place, (alpha, curve) in enumerate(deviance.items()):
        is_named = place in (0, (deviance.shape[1] - 1) // 2, deviance.shape[1] - 1)
        line = hv.Curve((penalties, curve), label=f"α = {alpha:g}" if is_named else "")
        layers.append(style(line, color=f"#{shades[place].tobytes().hex()}", line_width=1.5))
    row, column = divmod(int(np.nanargmin(deviance)), deviance.shape[1])
    lowest = hv.Scatter([(penalties[row], deviance.iat[row, column])], label="Lowest")
    return figure(
        hv.Overlay([*layers, style(lowest, color=RED, size=9)]),
        title=title,
        xlabel="Log penalty (λ)",
        ylabel="Held-out deviance",
        xlim=padded(penalties, 0.03),
        ylim=padded(np.append(deviance, 0), 0.04),
        simulated=simulated,
    )


def overlap(
    classifier: Classifier, *, title: str = "Predictive genes", simulated: bool = False
) -> hv.Overlay:
    """Draw how many genes have a coefficient in each set of classes, and in no other."""
    counts = classifier.overlap.set_index("classes")["genes"]
    palette, layers = colors(classifier.classes), []
    rows = -np.arange(len(counts), dtype=float)
    for y, (name, count) in zip(rows, counts.items(), strict=True):
        bar = hv.Rectangles([(0, y - 0.35, count, y + 0.35)])
        layers.append(style(bar, color=palette.get(name, _PALE)))
    longest = max(counts.max(), 1)
    layers.append(_text(counts + 0.015 * longest, rows, counts.astype(str), align="left"))
    return figure(
        hv.Overlay(layers),
        title=title,
        xlabel="Genes used by just these classes",
        ylabel="",
        xlim=(0, 1.12 * longest),
        ylim=(rows[-1] - 0.6, 0.6),
        yticks=_ticks(rows, counts.index),
        simulated=simulated,
    )


def triangle(
    assigned: pd.DataFrame, *, title: str = "Probability of each subtype", simulated: bool = False
) -> hv.Overlay:
    """Draw `Classifier.classify`: the nearer a sample is to a corner, the likelier that class.

    With other than three classes no flat figure holds every probability, so each sample's
    highest is drawn, grouped by its likeliest class.
    """
    classes = _classes(assigned)
    if len(classes) != 3:
        return _ranked(assigned, title, simulated)
    # A class has this probability along the line from one of its sides to the other.
    levels = [
        level * _CORNERS[corner] + (1 - level) * np.delete(_CORNERS, corner, axis=0)
        for corner in range(3)
        for level in (0.25, 0.5, 0.75)
    ]
    x, y = (assigned[classes] @ _CORNERS).T.to_numpy()
    beside = np.outer([0.25, 0.5, 0.75], _CORNERS[0])
    layers = [
        style(segments(*np.array(levels).transpose(2, 0, 1)), color=_PALE, line_width=0.8),
        style(hv.Curve(_CORNERS[[0, 1, 2, 0]]), color=GREY, line_width=1.2),
        _text(beside[:, 0] - 0.03, beside[:, 1], ["25%", "50%", "75%"], align="right", color=GREY),
        _text(
            _CORNERS[:, 0],
            _CORNERS[:, 1] + np.array([0.06, -0.06, -0.06]),
            map(_short, classes),
            size=13,
        ),
        *_by_subtype(assigned.assign(_x=x, _y=y)),
    ]
    bare = {"xaxis": None, "yaxis": None}
    return figure(
        hv.Overlay(layers),
        title=title,
        xlim=(-0.16, 1.16),
        ylim=(-0.11, 0.98),
        legend="top_right",
        simulated=simulated,
        bokeh=bare | _NO_GRID,
        matplotlib=bare,
    )


def heat_map(
    classifier: Classifier,
    expression: pd.DataFrame,
    assigned: pd.DataFrame,
    *,
    title: str = "Signature genes",
    simulated: bool = False,
) -> hv.Overlay:
    """Shade each signature gene in each sample, in standard deviations from the gene's median.

    Samples are grouped by their likeliest class, surest first, under a strip of their subtypes.
    Genes are grouped by the class with their largest coefficient.
    """
    fitted = classifier.for_genes(expression)
    samples, scaled = _in_order(assigned), fitted.scaled(expression)
    weights = fitted.coefficients.loc[scaled.index]
    genes = pd.DataFrame({"home": weights.to_numpy().argmax(axis=1), "size": -weights.max(axis=1)})
    genes = genes.sort_values(["home", "size"])
    cells = scaled.loc[genes.index, samples.index].div(fitted.spread[genes.index], axis=0)
    height, width = cells.shape
    image = hv.Image(cells.to_numpy(np.float32), bounds=(0, 0, width, height))
    shades = {"cmap": _LOW_TO_HIGH, "clim": (-2.25, 2.25)}
    layers: list[hv.Element] = [style(image, bokeh=shades, matplotlib=shades)]
    palette, edges = colors(samples["subtype"].cat.categories), _blocks(samples["subtype"])[0]
    runs = [palette[name] for name in samples["subtype"].iloc[edges[:-1]]]
    strip = hv.Rectangles((edges[:-1], 1.015 * height, edges[1:], 1.06 * height, runs), vdims="hue")
    layers.append(style(strip, bokeh={"fill_color": "hue"}, matplotlib={"facecolor": "hue"}))
    across, xticks = _blocks(samples["best"])
    down, yticks = _blocks(weights.columns[genes["home"]])
    lines = [(x, 0, x, height) for x in across] + [(0, y, width, y) for y in height - down]
    ends = np.array(lines)
    layers.append(style(segments(ends[:, ::2], ends[:, 1::2]), color=INK, line_width=0.8))
    return figure(
        hv.Overlay(layers),
        title=title,
        xlabel=f"{width:,} samples. Purple is −2 SD, red +2 SD",
        ylabel=f"{height:,} genes, by the class they favour",
        xlim=(0, width),
        ylim=(0, 1.06 * height),
        xticks=xticks,
        yticks=[(height - place, name) for place, name in yticks],
        simulated=simulated,
        bokeh=_NO_GRID,
    )


def survival(
    outcome: SubtypeSurvival, *, title: str = "Survival by subtype", simulated: bool = False
) -> hv.Overlay:
    """Draw the Kaplan-Meier curves of `survival_by_subtype`, with 95% bands."""
    palette = colors(outcome.curves["group"])
    return kaplan_meier(
        outcome.curves, title=title, colors=palette, legend="top_right", simulated=simulated
    )


def hazard_ratios(
    table: pd.DataFrame, *, title: str = "Hazard of death", simulated: bool = False
) -> hv.Overlay:
    """Draw a Cox table's hazard ratios with 95% intervals. Allow 25 pixels for each row."""
    is_subtype = (table["covariate"] == "subtype").to_numpy()
    palette = colors(table.loc[is_subtype, ["level", "reference"]].to_numpy().ravel())
    names = [
        f"{row.level} vs {row.reference}" if subtype else f"{row.covariate} {row.level}".strip()
        for row, subtype in zip(table.itertuples(), is_subtype, strict=True)
    ]
    rows = table.assign(y=-np.arange(len(table)), label="")
    rows["color"] = np.where(is_subtype, table["level"].map(palette), INK)
    return _forest(rows, _ticks(rows["y"], names), title, simulated)


def volcano(
    differential: pd.DataFrame,
    subtype: str,
    *,
    q: float = 0.001,
    labelled: int = 8,
    title: str | None = None,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw one subtype's rows of `moderated_t`.

    Parameters
    ----------
    q
        The false discovery rate up to which a gene is coloured.
    labelled
        How many of the coloured genes to name on each side.
    """
    genes = differential[differential["subtype"] == subtype].dropna(subset="p")
    if genes.empty:
        known = ", ".join(map(str, differential["subtype"].unique()))
        raise ValueError(f"No gene was tested for subtype {subtype!r}. The table has {known}.")
    genes = genes.assign(x=genes["log_fold_change"], y=_surprise(genes["p"]), found=genes["q"] <= q)
    reach, top = float(np.ceil(genes["x"].abs().max()) or 1), 5 * (genes["y"].max() // 5 + 1)
    # Most of 20,000 genes hide one another, so one is drawn for each spot about a pixel wide.
    spots = genes[["x", "y", "found"]].astype(float).div([reach / 150, top / 300, 1]).round()
    shown, color = genes[~spots.duplicated()], colors(differential["subtype"].unique())[subtype]
    layers: list[hv.Element] = []
    for found, shade in ((False, _PALE), (True, color)):
        if len(rows := shown[shown["found"] == found]):
            dots = hv.Scatter((rows["x"], rows["y"]))
            layers.append(style(dots, color=shade, size=4, alpha=0.8))
    for side, align in ((-1, "right"), (1, "left")):
        # Names stand in the margins, a line apart, so that none can cover another or a dot.
        named = genes[genes["found"] & (side * genes["x"] > 0)].nlargest(labelled, "y")
        if len(named):
            y = _apart(named["y"].to_numpy(), top / max(16, labelled + 1))
            x = np.full(len(y), 1.05 * side * reach)
            leaders = segments(np.column_stack([named["x"], x]), np.column_stack([named["y"], y]))
            layers.insert(0, style(leaders, color=_PALE, line_width=0.6))
            layers.append(_text(1.02 * x, y, [_short(g, 10) for g in named["gene"]], align=align))
    return figure(
        hv.Overlay(layers),
        title=f"{subtype} against the rest" if title is None else title,
        xlabel=f"Log2 fold change. Coloured: q ≤ {q:g}",
        ylabel="−log10 p",
        xlim=(-1.6 * reach, 1.6 * reach),
        ylim=(0, 1.04 * top),
        legend=None,
        simulated=simulated,
    )


def enrichment(
    table: pd.DataFrame, *, most: int = 5, title: str | None = None, simulated: bool = False
) -> hv.Overlay:
    """Draw each subtype's `most` enriched sets, from `gsea` or `over_representation`.

    A pale bar has a q above 0.05. Allow about 20 pixels of height for each bar.
    """
    is_ranked = "nes" in table
    table = table.assign(x=table["nes"] if is_ranked else _surprise(table["p"])).dropna(subset="x")
    if table.empty:
        raise ValueError("No gene set was tested, so there is nothing to draw.")
    strongest = table.sort_values("x", key=abs, ascending=False, kind="stable")
    sets = strongest.groupby("subtype", observed=True).head(most)
    sets = sets.sort_values(["subtype", "x"], ascending=[True, False])
    x, y = sets["x"], -np.arange(len(sets)) - 0.5 * pd.factorize(sets["subtype"])[0]
    # A colour's last two digits are its opacity.
    hues = sets["subtype"].astype(object).map(colors(table["subtype"]))
    hues += np.where(sets["q"] <= 0.05, "FF", "59")
    bars = hv.Rectangles((x.clip(upper=0), y - 0.38, x.clip(lower=0), y + 0.38, hues), vdims="hue")
    names = [f"{_set_name(row.gene_set)} · {row.subtype}" for row in sets.itertuples()]
    measure = "Normalised enrichment" if is_ranked else "−log10 p"
    return figure(
        style(bars, bokeh={"fill_color": "hue"}, matplotlib={"facecolor": "hue", "alpha": None}),
        title=("Enriched sets" if is_ranked else "Over-represented sets")
        if title is None
        else title,
        xlabel=f"{measure}. Pale: q > 0.05",
        ylabel="",
        xlim=(1.05 * min(table["x"].min(), 0), 1.05 * max(table["x"].max(), 1)),
        ylim=(y[-1] - 0.7, 0.7),
        yticks=_ticks(y, names, 44),
        simulated=simulated,
    )


def sensitivity(
    table: pd.DataFrame, *, title: str = "By setting, with log-rank p", simulated: bool = False
) -> hv.Overlay:
    """Draw the hazard ratios of `signatures.sensitivity`. Allow 30 pixels for each setting."""
    table = table[table["subtype"] != UNCLASSIFIED]
    settings = table.groupby(["standardise", "alpha", "log_penalty"], sort=False)
    names = [
        f"α {alpha:g}, log λ {penalty:g}{', standardised' if standardise else ''}"
        f": p = {rows['log_rank_p'].iloc[0]:.2g}"
        for (standardise, alpha, penalty), rows in settings
    ]
    order, subtypes = pd.factorize(table["subtype"].astype(str))
    rows = table.assign(
        y=-settings.ngroup() - 0.6 * ((order + 0.5) / len(subtypes) - 0.5),
        label=subtypes[order],
        color=subtypes.map(colors(subtypes))[order],
    )
    ticks = _ticks(-np.arange(len(names)), names, 60)
    return _forest(rows, ticks, title, simulated)


def _forest(
    rows: pd.DataFrame, yticks: list[tuple[float, str]], title: str, simulated: bool
) -> hv.Overlay:
    """Hazard ratios at heights ``y``, each with a ``color`` and a ``label`` for the legend."""
    known, limits = rows[rows["hazard_ratio"].notna()], (yticks[-1][0] - 0.6, 0.6)
    ends = known[["lower", "upper"]].to_numpy(float)
    # Whole powers of two seldom change, so a slider can keep the axes.
    low = 2 ** np.floor(np.log2(ends.min(initial=0.25))) / 1.1
    high = 2 ** np.ceil(np.log2(ends.max(initial=4))) * 1.1
    layers: list[hv.Element] = []
    for (color, label), part in known.groupby(["color", "label"], sort=False):
        dots = hv.Scatter((part["hazard_ratio"], part["y"]), label=label)
        bars = segments(part[["lower", "upper"]], part[["y"]])
        layers += [style(bars, color=color, line_width=1.5, alpha=0.7), style(dots, color=color)]
    if len(unknown := rows[rows["hazard_ratio"].isna()]):
        middle = np.full(len(unknown), (low * high) ** 0.5)
        layers.append(_text(middle, unknown["y"], ["cannot be estimated"] * len(unknown)))
    return ratio_figure(
        layers,
        _RATIO_TICKS,
        title=title,
        xlabel="Hazard ratio, 95% interval",
        xlim=(low, high),
        ylim=limits,
        yticks=yticks,
        legend="right",
        simulated=simulated,
    )


def _ranked(assigned: pd.DataFrame, title: str, simulated: bool) -> hv.Overlay:
    samples, classes = _in_order(assigned), _classes(assigned)
    samples = samples.assign(_x=np.arange(len(samples)) + 0.5, _y=samples[classes].max(axis=1))
    return figure(
        hv.Overlay(_by_subtype(samples)),
        title=title,
        xlabel="Samples, by likeliest class",
        ylabel="Probability of that class",
        xlim=padded([0, len(samples)], 0.02),
        ylim=(1 / len(classes) - 0.02, 1.02),
        xticks=_blocks(samples["best"])[1],
        percent=True,
        legend="right",
        simulated=simulated,
    )


def _classes(assigned: pd.DataFrame) -> list[str]:
    return [name for name in assigned["subtype"].cat.categories if name != UNCLASSIFIED]


def _in_order(assigned: pd.DataFrame) -> pd.DataFrame:
    """The samples by likeliest class, and within it from the surest. Some may have none."""
    assigned = assigned.dropna(subset="best")
    chances = assigned[_classes(assigned)].to_numpy()
    return assigned.iloc[np.lexsort((-chances.max(axis=1), chances.argmax(axis=1)))]


def _by_subtype(samples: pd.DataFrame) -> list[hv.Element]:
    palette = colors(samples["subtype"].cat.categories)
    return [
        _samples(rows["_x"], rows["_y"], str(name), palette[name])
        for name, rows in samples.groupby("subtype", observed=True)
    ]


def _samples(x: pd.Series, y: pd.Series, label: str, color: str, size: float = 7) -> hv.Element:
    """Dots that name their sample under the pointer. Bokeh escapes a field's value."""
    dots = hv.Scatter((x, y, x.index.astype(str)), vdims=["y", "sample"], label=label)
    hover = {"hover_tooltips": [("Sample", "@sample")]}
    return style(dots, color=color, size=size, alpha=0.8, bokeh=hover)


def _text(
    x: ArrayLike,
    y: ArrayLike,
    words: Iterable[str],
    *,
    align: str = "center",
    color: str = INK,
    size: float = 11,
) -> hv.Element:
    return style(
        hv.Labels((x, y, list(words))),
        color=color,
        size=size,
        bokeh={"text_align": align},
        matplotlib={"horizontalalignment": align},
    )


def _blocks(names: ArrayLike) -> tuple[np.ndarray, list[tuple[float, str]]]:
    """The edges of the runs of equal names, and a tick in the middle of each run."""
    values = np.asarray(names)
    edges = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])
    return edges, _ticks((edges[1:] + edges[:-1]) / 2, values[edges[:-1]])


def _apart(heights: np.ndarray, gap: float) -> np.ndarray:
    """Move falling heights as little as keeps them `gap` apart and above zero."""
    steps = gap * np.arange(len(heights))
    lowered = np.minimum.accumulate(heights + steps) - steps
    return np.maximum(lowered, steps[::-1] + gap / 2)


def _surprise(p: pd.Series) -> pd.Series:
    return -np.log10(p.clip(lower=np.finfo(float).tiny))


def _ticks(
    places: Iterable[float], names: Iterable[object], longest: int = 28
) -> list[tuple[float, str]]:
    return [(float(at), _short(name, longest)) for at, name in zip(places, names, strict=True)]


def _set_name(name: str) -> str:
    return _short(name.removeprefix("HALLMARK_").split(" (GO:")[0].replace("_", " "), 28)


def _short(name: object, longest: int = 14) -> str:
    return text if len(text := str(name)) <= longest else f"{text[: longest - 1]}…"
