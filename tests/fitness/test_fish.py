from dataclasses import replace
from itertools import combinations

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

from hemaclone.fitness import plots
from hemaclone.ui import theme


class Family:
    """A result for person A, whose clones are (parent, variants, p_parent, onset, share).

    Each grows to about that share of its parent by the age of 80.
    """

    def __init__(self, *clones, visits=(70, 73, 76)):
        self.tree = clones
        named = [name for _, names, *_ in clones for name in names.split(" + ") if "," not in name]
        self.clones = pd.DataFrame({"person": "A", "variant": named, "age": max(visits)})
        self.visits = pd.DataFrame({"person": [*"A" * len(visits), "B"], "age": [*visits, 50]})
        self.last = max(visits)

    def history(self, person, years):
        ages = np.linspace(0, self.last + years, 100)
        cells, tables = {0: 1}, []
        for clone, (parent, variants, p_parent, onset, share) in enumerate(self.tree, 1):
            grown = 1 / (1 + np.exp(10 - 13 * (ages - onset) / (80 - onset)))
            cells[clone] = cells[parent] * share * grown * (ages > onset)
            names = {"clone": clone, "parent": parent, "variants": variants, "p_parent": p_parent}
            tables.append(pd.DataFrame({**names, "age": ages, "cells": cells[clone]}))
        return pd.concat(tables, ignore_index=True)


SWEEP = Family(
    (0, "DNMT3A Q606* + SF3B1 K700E", 1, 20, 0.85),
    (1, "JAK2 V617F", 0.9, 45, 0.8),
    (2, "JAK2 V617F, second copy", 0.99, 66, 0.9),
    (1, "SRSF2 P95L", 0.89, 55, 0.006),
    (0, "TET2 Q916*", 0.6, 50, 0.005),
)
TINY = Family((0, "TET2 Q916*", 1, 30, 0.02), (0, "TP53 R175H", 1, 50, 0.004))


def crowd(count):
    small = [
        (n % 3 == 0, f"TET2 Q{900 + n}*", 1 - n % 2 / 2, 30 + n, 0.005) for n in range(1, count)
    ]
    return Family((0, "DNMT3A R882H", 1, 20, 0.8), *[(int(up), *rest) for up, *rest in small])


def bands(plot):
    return [layer for layer in theme.layers(plot) if isinstance(layer, hv.Area) and layer.label]


def edges(plot):
    tables = (band.dframe().set_index("x") for band in bands(plot))
    return dict(enumerate(tables, 1))


def words(plot):
    texts = (layer.dframe() for layer in theme.layers(plot) if isinstance(layer, hv.Labels))
    return {word.strip(): (x, y) for table in texts for x, y, word in table.to_numpy()}


@pytest.mark.parametrize("family", [SWEEP, TINY, crowd(22)])
def test_clones_emerge_from_a_point_and_are_as_thick_as_their_share(family):
    drawn = edges(plots.fish(family, "A"))
    for clone, rows in family.history("A", 10).groupby("clone"):
        start, *thickness = drawn[clone]["y2"] - drawn[clone]["y"]
        assert start == 0
        assert thickness == pytest.approx(list(rows["cells"][rows["cells"] > 0]))


def test_siblings_are_spaced_evenly_inside_their_parent():
    drawn = edges(plots.fish(SWEEP, "A"))
    parent, lower, upper = (drawn[clone].loc[60:] for clone in (1, 2, 4))
    gap = lower["y"] - parent["y"]
    assert (gap > 0).all()
    assert np.allclose(upper["y"] - lower["y2"], gap)
    assert np.allclose(parent["y2"] - upper["y2"], gap)


def test_the_legend_names_parents_and_undecided_placements():
    plot = plots.fish(SWEEP, "A")
    legend = hv.render(plot, backend="matplotlib").axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [
        "1. DNMT3A Q606* + SF3B1 K700E",
        "2. JAK2 V617F (in 1)",
        "3. JAK2 V617F, second copy (in 2)",
        "4. SRSF2 P95L (in 1?)",
        "5. TET2 Q916* (?)",
        "? = placement undecided",
    ]
    assert not any("?" in layer.label for layer in theme.layers(plots.fish(TINY, "A")))


def test_the_axis_fits_small_clones_and_says_so():
    small, large = (theme.frame_of(plots.fish(family, "A")) for family in (TINY, SWEEP))
    assert (small.ylabel, small.yticks[-1][1]) == ("Share of cells (axis stops at 5%)", "5%")
    assert (large.ylabel, large.yticks[-1][1]) == ("Share of cells", "100%")


def test_empty_decades_are_left_out():
    plot = plots.fish(Family((0, "TP53 R175H", 1, 60, 0.7)), "A")
    assert 55 < theme.frame_of(plot).xlim[0] < 68


@pytest.mark.parametrize("years", [0, 10])
def test_the_persons_visits_divide_the_inferred_from_the_forecast(years):
    plot = plots.fish(SWEEP, "A", years)
    [visits] = (layer for layer in theme.layers(plot) if theme.style_of(layer).dash == "dotted")
    assert set(visits.dframe()["x"].dropna()) == {70, 73, 76}
    ages = {word: x for word, (x, _) in words(plot).items() if word.isalpha()}
    assert ages == {"inferred": 70} | ({"forecast": 76} if years else {})
    areas = (layer for layer in theme.layers(plot) if isinstance(layer, hv.Area))
    assert [area.range(0)[0] for area in areas if not area.label] == ([76] if years else [])


def test_a_history_that_stops_at_the_last_visit_is_not_called_a_forecast(monkeypatch):
    monkeypatch.setattr(TINY, "history", lambda person, years: Family.history(TINY, person, 0))
    plot = plots.fish(TINY, "A", 10)
    assert "forecast" not in words(plot) and theme.frame_of(plot).xlim[1] < 77


def test_variants_outside_the_tree_are_owned_up_to():
    family = crowd(3)
    family.clones = crowd(5).clones
    assert theme.frame_of(plots.fish(family, "A")).title.endswith("largest 3 of 5 variants")
    assert theme.frame_of(plots.fish(SWEEP, "A")).title == "Person A"


def test_a_clone_differs_in_colour_from_its_grandparent():
    others = [(0, f"TET2 Q{n}*", 1, 30, 0.01) for n in range(4)]
    family = Family((0, "A", 1, 20, 0.8), *others, (1, "B", 1, 40, 0.9), (6, "C", 1, 50, 0.9))
    colors = [theme.style_of(band).color for band in bands(plots.fish(family, "A"))]
    assert len({colors[0], colors[5], colors[6]}) == 3


def test_a_crowd_is_told_apart():
    family = crowd(22)
    plot = plots.fish(family, "A")
    colors = [None, *(theme.style_of(band).color for band in bands(plot))]
    assert all(colors[n] != colors[parent] for n, (parent, *_) in enumerate(family.tree, 1))
    spots = [spot for word, spot in words(plot).items() if word[0].isdigit()]
    for (age, height), band in zip(spots, edges(plot).values(), strict=True):
        assert band.loc[age, "y"] < height < band.loc[age, "y2"]
    scaled = np.divide(spots, [np.ptp(theme.frame_of(plot).xlim), 1])
    assert min(np.hypot(*(one - other)) for one, other in combinations(scaled, 2)) > 0.05


def test_the_longest_legend_fits_beside_the_axes():
    plot = plots.fish(crowd(22), "A")
    [legend] = hv.render(plot, backend="bokeh").legend
    assert len(legend.items) == 23
    assert (
        23 * (legend.label_height + legend.spacing) <= 216
    )  # the height of the axes in a short panel


def test_bokeh_outlines_thin_clones_and_keeps_names_as_text():
    plot = plots.fish(Family((0, "$$x$$ {y} <b>", 1, 30, 0.005)), "A", simulated=True)
    drawn = hv.render(plot, backend="bokeh")
    [item] = drawn.legend[0].items
    assert item.label.value == "1. $$x$$ {y} <b>"
    glyph = item.renderers[0].glyph
    assert (glyph.line_alpha, glyph.line_color) == (1, theme.BLUE)
    assert drawn.title.text.text == "Person A (simulated)"


def test_another_horizon_keeps_the_frame_that_a_dashboard_reuses():
    near, far = (theme.frame_of(plots.fish(SWEEP, "A", years)) for years in (5, 10))
    assert replace(near, xlim=far.xlim) == far
