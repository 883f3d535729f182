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
from hemaclone.ui import marks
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
from hemaclone.uncertainty import midpoints

if TYPE_CHECKING:
    from hemaclone.signatures.classifier import Classifier
    from hemaclone.signatures.compare.outcomes import SubtypeSurvival

_COLORS = {"HSC": BLUE, "GMP": ORANGE, "MEP": GREEN, UNCLASSIFIED: GREY}
_PROBABILITIES = "Probability of each subtype"
_PALE = "#C5CDD5"
_CORNERS = np.array([[0.5, 0.75**0.5], [0, 0], [1, 0]])
_LOW_TO_HIGH = ["#542788", "#8073AC", "#B2ABD2", "#D8DAEB", "#F7F7F7"]
_LOW_TO_HIGH += ["#FDDBC7", "#F4A582", "#D6604D", "#B2182B"]
_RATIO_TICKS = (0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30)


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
        layers,
        title=title,
        xlabel=f"PC1 ({explained.iloc[0]:.0%} of variance)",
        ylabel=f"PC2 ({explained.iloc[1]:.0%})",
        xlim=marks.padded(scores["PC1"]),
        ylim=marks.padded(scores["PC2"]),
        legend="right",
        simulated=simulated,
    )


def cross_validation(classifier: Classifier, *, simulated: bool = False) -> hv.Overlay:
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
    lowest = marks.dots(penalties[row], deviance.iat[row, column], "Lowest", color=RED, size=9)
    return figure(
        [*layers, lowest],
        title="Cross-validation",
        xlabel="Log penalty (λ)",
        ylabel="Held-out deviance",
        xlim=marks.padded(penalties, 0.03),
        ylim=marks.padded(np.append(deviance, 0), 0.04),
        simulated=simulated,
    )


def overlap(classifier: Classifier, *, simulated: bool = False) -> hv.Overlay:
    """Draw how many genes have a coefficient in each set of classes, and in no other."""
    counts = classifier.overlap.set_index("classes")["genes"]
    palette, longest = colors(classifier.classes), max(counts.max(), 1)
    rows = -np.arange(len(counts))
    layers = [
        marks.boxes(0, y - 0.35, count, y + 0.35, color=palette.get(name, _PALE))
        for y, (name, count) in zip(rows, counts.items(), strict=True)
    ]
    layers.append(marks.text(counts + 0.015 * longest, rows, counts.astype(str), align="left"))
    return figure(
        layers,
        title="Predictive genes",
        xlabel="Genes used by just these classes",
        xlim=(0, 1.12 * longest),
        **marks.named_rows(map(marks.shortened, counts.index)),
        simulated=simulated,
    )


def triangle(assigned: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw `Classifier.classify`: the nearer a sample is to a corner, the likelier that class.

    With other than three classes no flat figure holds every probability, so each sample's
    highest is drawn, grouped by its likeliest class.
    """
    classes = _classes(assigned)
    if len(classes) != 3:
        return _ranked(assigned, simulated)
    # A class has this probability along the line from one of its sides to the other.
    levels = [
        level * _CORNERS[corner] + (1 - level) * np.delete(_CORNERS, corner, axis=0)
        for corner in range(3)
        for level in (0.25, 0.5, 0.75)
    ]
    x, y = (assigned[classes] @ _CORNERS).T.to_numpy()
    names = [marks.shortened(name, 14) for name in classes]
    names_at = _CORNERS + np.outer([1, -1, -1], [0, 0.06])
    beside = np.outer([0.25, 0.5, 0.75], _CORNERS[0]) - [0.03, 0]
    layers = [
        marks.segments(*np.array(levels).transpose(2, 0, 1), color=_PALE, line_width=0.8),
        style(hv.Curve(_CORNERS[[0, 1, 2, 0]]), color=GREY, line_width=1.2),
        marks.text(beside[:, 0], beside[:, 1], ["25%", "50%", "75%"], align="right", color=GREY),
        marks.text(names_at[:, 0], names_at[:, 1], names, size=13),
        *_by_subtype(assigned.assign(_x=x, _y=y)),
    ]
    return figure(
        layers,
        title=_PROBABILITIES,
        xlim=(-0.16, 1.16),
        ylim=(-0.11, 0.98),
        legend="top_right",
        simulated=simulated,
        **marks.BARE,
    )


def heat_map(
    classifier: Classifier,
    expression: pd.DataFrame,
    assigned: pd.DataFrame,
    *,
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
    layers.append(marks.segments(ends[:, ::2], ends[:, 1::2], color=INK, line_width=0.8))
    return figure(
        layers,
        title="Signature genes",
        xlabel=f"{width:,} samples. Purple is −2 SD, red +2 SD",
        ylabel=f"{height:,} genes, by the class they favour",
        xlim=(0, width),
        ylim=(0, 1.06 * height),
        xticks=xticks,
        yticks=[(height - place, name) for place, name in yticks],
        simulated=simulated,
        bokeh=marks.NO_GRID,
    )


def survival(outcome: SubtypeSurvival, *, simulated: bool = False) -> hv.Overlay:
    """Draw the Kaplan-Meier curves of `survival_by_subtype`, with 95% bands."""
    palette = colors(outcome.curves["group"])
    return kaplan_meier(
        outcome.curves,
        title="Survival by subtype",
        colors=palette,
        legend="top_right",
        simulated=simulated,
    )


def hazard_ratios(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw a Cox table's hazard ratios with 95% intervals. Allow 25 pixels for each row."""
    is_subtype = (table["covariate"] == "subtype").to_numpy()
    palette = colors(table.loc[is_subtype, ["level", "reference"]].to_numpy().ravel())
    names = [
        f"{row.level} vs {row.reference}" if subtype else f"{row.covariate} {row.level}".strip()
        for row, subtype in zip(table.itertuples(), is_subtype, strict=True)
    ]
    rows = table.assign(y=-np.arange(len(table)), label="")
    rows["color"] = np.where(is_subtype, table["level"].map(palette), INK)
    return _forest(rows, map(marks.shortened, names), "Hazard of death", simulated)


def volcano(
    differential: pd.DataFrame,
    subtype: str,
    *,
    q: float = 0.001,
    labelled: int = 8,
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
            layers.append(marks.dots(rows["x"], rows["y"], color=shade, size=4, alpha=0.8))
    for side, align in ((-1, "right"), (1, "left")):
        # Names stand in the margins, a line apart, so that none can cover another or a dot.
        named = genes[genes["found"] & (side * genes["x"] > 0)].nlargest(labelled, "y")
        if len(named):
            y = _apart(named["y"].to_numpy(), top / max(16, labelled + 1))
            x = np.full(len(y), 1.05 * side * reach)
            ends = np.column_stack([named["x"], x]), np.column_stack([named["y"], y])
            layers.insert(0, marks.segments(*ends, color=_PALE, line_width=0.6))
            names = [marks.shortened(gene, 10) for gene in named["gene"]]
            layers.append(marks.text(1.02 * x, y, names, align=align))
    return figure(
        layers,
        title=f"{subtype} against the rest",
        xlabel=f"Log2 fold change. Coloured: q ≤ {q:g}",
        ylabel="−log10 p",
        xlim=(-1.6 * reach, 1.6 * reach),
        ylim=(0, 1.04 * top),
        simulated=simulated,
    )


def enrichment(table: pd.DataFrame, *, most: int = 5, simulated: bool = False) -> hv.Overlay:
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
        title="Enriched sets" if is_ranked else "Over-represented sets",
        xlabel=f"{measure}. Pale: q > 0.05",
        xlim=(1.05 * min(table["x"].min(), 0), 1.05 * max(table["x"].max(), 1)),
        **marks.named_rows((marks.shortened(name, 44) for name in names), y),
        simulated=simulated,
    )


def sensitivity(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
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
    return _forest(rows, names, "By setting, with log-rank p", simulated)


def _forest(rows: pd.DataFrame, names: Iterable[str], title: str, simulated: bool) -> hv.Overlay:
    """Hazard ratios at heights ``y``, each with a ``color`` and a ``label`` for the legend."""
    known = rows[rows["hazard_ratio"].notna()]
    ends = known[["lower", "upper"]].to_numpy(float)
    # Whole powers of two seldom change, so a slider can keep the axes.
    low = 2 ** np.floor(np.log2(ends.min(initial=0.25))) / 1.1
    high = 2 ** np.ceil(np.log2(ends.max(initial=4))) * 1.1
    layers: list[hv.Element] = []
    for (color, label), part in known.groupby(["color", "label"], sort=False):
        layers += marks.forest(part["y"], part, "hazard_ratio", label, color=color)
    if len(unknown := rows[rows["hazard_ratio"].isna()]):
        layers.append(marks.text((low * high) ** 0.5, unknown["y"], ["cannot be estimated"]))
    return marks.ratio_figure(
        layers,
        _RATIO_TICKS,
        title=title,
        xlabel="Hazard ratio, 95% interval",
        xlim=(low, high),
        **marks.named_rows(names),
        legend="right",
        simulated=simulated,
    )


def _ranked(assigned: pd.DataFrame, simulated: bool) -> hv.Overlay:
    samples, classes = _in_order(assigned), _classes(assigned)
    samples = samples.assign(_x=np.arange(len(samples)) + 0.5, _y=samples[classes].max(axis=1))
    return figure(
        _by_subtype(samples),
        title=_PROBABILITIES,
        xlabel="Samples, by likeliest class",
        ylabel="Probability of that class",
        xlim=marks.padded([0, len(samples)], 0.02),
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


def _blocks(names: ArrayLike) -> tuple[np.ndarray, list[tuple[float, str]]]:
    """The edges of the runs of equal names, and a tick in the middle of each run."""
    values = np.asarray(names)
    edges = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])
    labels = map(marks.shortened, values[edges[:-1]])
    return edges, list(zip(midpoints(edges.astype(float)).tolist(), labels, strict=True))


def _apart(heights: np.ndarray, gap: float) -> np.ndarray:
    """Move falling heights as little as keeps them `gap` apart and above zero."""
    steps = gap * np.arange(len(heights))
    lowered = np.minimum.accumulate(heights + steps) - steps
    return np.maximum(lowered, steps[::-1] + gap / 2)


def _surprise(p: pd.Series) -> pd.Series:
    return -np.log10(p.clip(lower=np.finfo(float).tiny))


def _set_name(name: str) -> str:
    return marks.shortened(name.removeprefix("HALLMARK_").split(" (GO:")[0].replace("_", " "))
