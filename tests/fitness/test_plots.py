from dataclasses import replace

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import PlainText

from hemaclone import combined, fitness, ui
from hemaclone.fitness import plots
from hemaclone.ui import _bokeh, theme


@pytest.fixture(scope="module")
def result():
    return fitness.fit(fitness.simulate(15, rng=1), prior=fitness.pretrained())


def crowded(count, gene="TET2", person="A"):
    rows = [
        {"variant": f"v{n}", "age": age, "vaf": 0.0002 * (n + 1) * visit**2}
        for n in range(count)
        for visit, age in enumerate([70, 73, 76])
    ]
    return fitness.fit(pd.DataFrame(rows).assign(person=person, gene=gene))


def labelled(plot):
    return {layer.label: layer for layer in theme.layers(plot) if layer.label}


def test_fifteen_variants_are_told_apart_and_zeros_sit_at_the_tick_marked_zero():
    plot = plots.person(crowded(15), "A")
    frame, dots = theme.frame_of(plot), labelled(plot)
    assert len({(look.color, look.marker) for look in map(theme.style_of, dots.values())}) == 15
    (zero, label), *_ = frame.yticks
    assert label == "0"
    assert list(dots["TET2 v0"].dimension_values(1)) == pytest.approx([zero, 0.0002, 0.0008])
    assert frame.ylim[0] < zero < 0.0002 / 2


def test_too_many_variants_are_owned_up_to():
    plot = plots.person(crowded(20), "A")
    assert "largest 18 of 20" in theme.frame_of(plot).title
    assert set(labelled(plot)) == {f"TET2 v{n}" for n in range(2, 20)}


def test_the_band_ends_at_the_forecast(result):
    top = result.clones.loc[result.clones["vaf"].idxmax()]
    plot = plots.person(result, top["person"], years=5, depth=300)
    _, band, *_ = (layer for layer in theme.layers(plot) if isinstance(layer, hv.Area))
    target = pd.DataFrame([top[["person", "gene", "variant"]]]).assign(age=top["age"] + 5)
    expected = result.forecast(target, depth=300)[["age", "lower", "upper"]].iloc[0]
    assert list(band.array()[-1]) == pytest.approx(list(expected))


def test_mistakes_are_explained(result):
    with pytest.raises(ValueError, match="No person 'nobody'"):
        plots.person(result, "nobody")
    with pytest.raises(ValueError, match="No gene has 500 variants"):
        plots.genes(result, fewest=500)


def test_published_values_stand_on_their_genes_row(result):
    plot = plots.genes(result, {"TET2": 0.123, "absent": 9}, fewest=3)
    names = dict(theme.frame_of(plot).yticks)
    [(value, row)] = labelled(plot)["Published"].dframe().dropna().to_numpy()
    assert (value, names[row].split()[0]) == (0.123, "TET2")
    assert len(names) == (result.genes["variants"] >= 3).sum()


def test_genes_that_are_mostly_prior_are_marked():
    result = fitness.fit(fitness.simulate(60, rng=1), prior=replace(fitness.pretrained(), genes={}))
    frame = theme.frame_of(plots.genes(result, fewest=1))
    marked = {name.split()[0] for _, name in frame.yticks if name.endswith("*")}
    assert marked == set(result.genes.query("mostly_prior")["gene"])
    assert 0 < len(marked) < len(result.genes) and "* is mostly prior" in frame.xlabel


def test_a_variant_has_its_clones_colour():
    result = fitness.fit(combined.example_person()[0])
    dots, clones = (labelled(draw(result, "made-up")) for draw in (plots.person, plots.fish))
    assert list(dots) == ["SRSF2 P95H", "DNMT3A R882H"]  # the tree has them the other way round
    for name, band in zip(reversed(dots), clones.values(), strict=False):
        assert name in band.label
        assert theme.style_of(dots[name]).color == theme.style_of(band).color


def test_growth_marks_the_calls_at_any_rate(result):
    dots = labelled(plots.growth(result, fdr=0.2))
    assert len(dots["Growing"]) == result.at(fdr=0.2).clones["growing"].sum()
    assert len(dots["Growing"]) + len(dots["Not shown to grow"]) == len(result.clones)


def test_agreement_counts_each_variant_once():
    kept = pd.DataFrame({"A": [1, 1, 1, 0, 0], "B": [1, 0, 0, 0, 0]}).astype(bool)
    plot = plots.agreement(kept)
    names = [name for _, name in theme.frame_of(plot).yticks]
    lengths = theme.layers(plot)[0].dimension_values(2)
    assert dict(zip(names, lengths, strict=True)) == {"A + B": 1, "A only": 2, "B only": 0}


def test_errors_and_coverage_are_those_of_the_table():
    table = pd.DataFrame({"observed": [0, 0.1, 0.2], "vaf": [0.01, 0.11, np.nan]})
    table = table.assign(lower=0, upper=0.3, carried=0.04)
    assert set(labelled(plots.forecasts(table))) == {
        "Forecast (MAE 0.0100)",
        "Carried forward (MAE 0.0500)",
    }
    table = pd.DataFrame({"true_fitness": [0, 0.1, 0.2, 0.4], "fitness": 0.1})
    plot = plots.recovery(table.assign(lower=0, upper=0.3))
    assert theme.frame_of(plot).title == "75% of 4 covered (simulated)"


def test_users_text_stays_text_in_both_backends():
    odd = crowded(2, gene=r"$$\X{$$", person="{0}<b>")
    person, genes = plots.person(odd, "{0}<b>", simulated=True), plots.genes(odd, fewest=1)
    assert _bokeh.draw(person).state.title.text.text == "Person {0}<b> (simulated)"
    [tick] = _bokeh.draw(genes).state.yaxis[0].major_label_overrides.values()
    assert isinstance(tick, PlainText)
    assert tick.text == r"$$\X{$$ (2)*"
    assert ui.png(person, genes).data.startswith(b"\x89PNG")
