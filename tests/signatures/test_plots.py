import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import signatures, ui
from hemaclone.signatures import plots
from hemaclone.signatures.assignment import labelled
from hemaclone.signatures.classifier import shipped
from hemaclone.ui import _bokeh, theme


@pytest.fixture(scope="module")
def cohort():
    expression, clinical = signatures.simulate(60, genes=1000)
    return expression, clinical, shipped().classify(expression)


def layers(figure, kind):
    return [layer for layer in theme.layers(figure) if type(layer) is kind]


def dots(figure):
    return {layer.label: layer for layer in layers(figure, hv.Scatter)}


def test_every_figure_says_simulated_and_draws_in_both_backends(cohort):
    expression, clinical, assigned = cohort
    outcome = signatures.survival_by_subtype(assigned["subtype"], clinical)
    differential = signatures.moderated_t(expression, assigned["best"])
    settings = outcome.univariate.rename(columns={"level": "subtype"}).assign(
        alpha=0.5, log_penalty=-3, standardise=True, log_rank_p=0.2
    )
    calls = {
        plots.components: (*signatures.principal_components(expression), assigned["subtype"]),
        plots.cross_validation: (shipped(),),
        plots.overlap: (shipped(),),
        plots.triangle: (assigned,),
        plots.heat_map: (shipped(), expression, assigned),
        plots.survival: (outcome,),
        plots.hazard_ratios: (outcome.multivariate,),
        plots.volcano: (differential, "GMP"),
        plots.enrichment: (
            signatures.over_representation(differential, signatures.simulate_gene_sets()),
        ),
        plots.sensitivity: (settings,),
    }
    figures = [plot(*data, simulated=True) for plot, data in calls.items()]
    for figure in figures:
        assert _bokeh.draw(figure).state.title.text.text.endswith(" (simulated)")
        for layer in theme.layers(figure):
            if (name := layer.label.split(" ")[0]) in ("HSC", "GMP", "MEP", "UC"):
                assert theme.style_of(layer).color == plots.colors([name])[name]
    assert ui.png(*figures, width=400, height=150).data.startswith(b"\x89PNG")


def test_a_sure_sample_is_at_its_class_and_an_unsure_one_is_grey_in_the_middle():
    shares = pd.DataFrame([*np.eye(3), [1 / 3] * 3, [np.nan] * 3], columns=["HSC", "GMP", "MEP"])
    figure = plots.triangle(labelled(shares, 0.5))
    names = layers(figure, hv.Labels)[-1].dframe().set_index("Label")
    for name, (x, y) in names.iterrows():
        assert dots(figure)[name].array(["x", "y"])[0] == pytest.approx([x, y], abs=0.07)
    assert dots(figure)["UC"].array(["x", "y"])[0] == pytest.approx([0.5, 3**0.5 / 6])
    assert theme.style_of(dots(figure)["UC"]).color == theme.GREY


@pytest.mark.parametrize("classes", ["AB", "ABCDE"])
def test_other_numbers_of_classes_show_the_highest_probability(classes):
    shares = np.random.default_rng(0).dirichlet([0.5] * len(classes), 30)
    figure = plots.triangle(labelled(pd.DataFrame(shares, columns=list(classes)), 0.6))
    drawn = np.concatenate([layer["y"] for layer in dots(figure).values()])
    assert np.sort(drawn) == pytest.approx(np.sort(shares.max(axis=1)))


def test_the_heat_map_is_high_where_a_class_meets_its_genes(cohort):
    expression, _, assigned = cohort
    figure = plots.heat_map(shipped(), expression, assigned)
    image, frame = layers(figure, hv.Image)[0], theme.frame_of(figure)
    for x, samples in frame.xticks:
        means = {
            genes: image[max(x - 5, 0) : x + 5, y - 15 : y + 15].data.mean()
            for y, genes in frame.yticks
        }
        assert max(means, key=means.get) == samples


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e-4), min_size=2, max_size=12))
def test_volcano_names_never_overlap_or_leave_the_axes(p):
    table = pd.DataFrame({"p": p, "q": p, "subtype": "HSC", "log_fold_change": 1.0})
    figure = plots.volcano(table.assign(gene=table.index.astype(str)), "HSC")
    heights, top = layers(figure, hv.Labels)[0]["y"], theme.frame_of(figure).ylim[1]
    assert len(heights) == min(len(p), 8)
    assert (-np.diff([top * 1.03, *heights, -0.03 * top]) > top / 18).all()


def test_a_volcano_thins_its_crowd_and_keeps_its_outliers():
    t = np.append(np.random.default_rng(0).normal(size=20_000), 9)
    p = np.exp(-(t**2) / 2)
    table = pd.DataFrame({"subtype": "MEP", "gene": "G", "log_fold_change": t / 3, "p": p, "q": p})
    drawn = np.concatenate([each["x"] for each in layers(plots.volcano(table, "MEP"), hv.Scatter)])
    assert len(drawn) < 5000
    assert drawn.max() == 3
    with pytest.raises(ValueError, match="The table has MEP"):
        plots.volcano(table, "HSC")


def test_a_hazard_ratio_that_cannot_be_estimated_is_said_to_be_so():
    table = pd.DataFrame(
        {"covariate": "subtype", "level": ["GMP", "MEP"], "reference": "HSC"}
    ).assign(hazard_ratio=[0.5, np.nan], lower=[0.2, np.nan], upper=[1.1, np.nan])
    figure = plots.hazard_ratios(table)
    assert layers(figure, hv.Labels)[0].dframe()[["y", "Label"]].to_numpy().tolist() == [
        [-1, "cannot be estimated"]
    ]
    assert theme.frame_of(figure).yticks == [(0, "GMP vs HSC"), (-1, "MEP vs HSC")]
