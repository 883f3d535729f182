"""Every public figure is an ordinary HoloViews object, on both backends."""

# The calls below are text, so that each input is made only when a test needs it.
# ruff: noqa: E501, F401

import inspect
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import SimpleNamespace

import holoviews as hv
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from hemaclone import combined, ehr, fitness, mpn, risk, signatures, subgroups
from hemaclone.ui import theme

# Each module's figure functions, and their arguments in terms of INPUTS.
CALLS = {
    "mpn.plots": {
        "trajectories": "mpn.trajectories(mpn.JAK2, 8, rng=0), mpn.JAK2, detection_vaf=0.001",
        "screening": "plan",
        "assays": "{'0.1%': plan}",
        "sweep": "{'JAK2': mpn.sweep(mpn.JAK2)}",
        "bands": "posterior",
        "joint": "posterior",
        "marginal": "posterior, 'delta'",
        "onsets": "onsets",
        "leave_one_out": "estimates.assign(age=[50, 60, 70], observed=0.2, median=0.3)",
        "recovery": "estimates.assign(parameter='q', truth=[0.2, 0.3, 0.5], covered=True), 'q'",
        "convergence": "estimates.add_prefix('q_').assign(tolerance=[0.2, 0.1, 0.02]), posterior, 'q'",
    },
    "fitness.plots": {
        "person": "growth, growth.clones['person'].mode()[0]",
        "fish": "growth, growth.clones['person'].mode()[0]",
        "genes": "growth, {'TET2': 0.1}, 2",
        "growth": "growth",
        "agreement": "pd.DataFrame({'A': [True, True, False], 'B': [True, False, True]})",
        "forecasts": "estimates.assign(observed=[0, 0.3, 0.4], vaf=0.3, carried=0.01)",
        "recovery": "estimates.assign(true_fitness=[0.1, 0.3, 0.5], fitness=0.3)",
    },
    "fitness.paper_plots": {
        "drift_mean": "drift",
        "drift_variance": "drift",
        "gradients": "dif, drift=drift, vaf=0.02",
        "person_fit": "squares, squares.people['person'][0]",
        "by_group": "by_gene",
    },
    "risk.plots": {
        "by_vaf": "model, ['TP53', 'TET2']",
        "by_age": "model, {'TET2': 0.1}, age=70",
        "predictions_by_age": "model.predict(ages), mutated=False",
        "contributions": "model.summary",
        "by_lead_time": "risk.validate(study, {'own': model.predict}, lead_times=[3, 8])",
        "by_visit": "model.predict(ages, pd.DataFrame([{'person': 'b', 'gene': 'NPM1', 'vaf': 0.1}])), 71",
        "screening": "model.screening(), chosen=(70, 5)",
        "thresholds": "estimates.assign(vaf=[0, 0.01, 0.1], concordance=0.3, cases=0.5), chosen=0.01",
    },
    "risk.case_control_plots": {
        "by_age": "cases",
        "genes": "cases",
        "recurrence": "replace(cases, mutations=cases.mutations.assign(cosmic_count=9))",
        "vafs": "cases",
        "growth": "retested",
        "curves": "study, 'drivers'",
    },
    "risk.validation_plots": {
        "forest": "ratios",
        "roc": "{'Model': risk.roc(design.rows, scores)}",
        "auc_by_time": "{'Model': risk.uno_auc(design.rows, scores)}",
        "observed_expected": "expected",
    },
    "subgroups.plots": {
        "projection": "subgroups.project(mixture, clusters.table)",
        "composition": "mixture.labels, clusters.labels",
        "frequencies": "clusters.table, mixture.labels",
        "network": "subgroups.cluster_networks(mixture, clusters.table)[1]",
        "cluster_choice": "choice",
        "baselines": "pd.DataFrame({'k-means': [0.2, 0.3], 'Mixture': [0.8, 0.9]})",
    },
    "signatures.plots": {
        "components": "*signatures.principal_components(expression), assigned['subtype']",
        "cross_validation": "classifier",
        "overlap": "classifier",
        "triangle": "assigned",
        "heat_map": "classifier, expression, assigned",
        "survival": "outcome",
        "hazard_ratios": "outcome.multivariate",
        "volcano": "differential, 'GMP'",
        "enrichment": "estimates.assign(gene_set=[*'ABC'], subtype='GMP', nes=[2, -1, 1], q=[0, 1, 0])",
        "sensitivity": "settings",
    },
    "ehr.plots": {
        "trajectory": "periods, 'RDW'",
        "performance": "performance",
        "roc": "estimates.assign(specificity=[0.5, 0.9, 0.99], sensitivity=0.3), specificity=1",
        "screening": "ehr.screening_yield(0.4, 0.99), ehr.screening_yield(0.257, 0.982)",
        "importances": "pd.Series({'RDW': 0.6, 'Age': 0.4})",
        "contributions": "pd.Series({'Baseline': -4, 'RDW': 1, 'Age': -0.5})",
        "found_and_missed": "pd.DataFrame({'RDW': [15, 17, 13], 'found': [True, True, False]}), 'RDW'",
    },
    "combined.plots": {"tree": "person", "outlook": "person"},
    "combined.panel_plots": {"tests": "panel", "trade": "panel", "genes": "panel"},
    "ui.survival": {"kaplan_meier": "outcome.curves"},
}
INPUTS = {
    "estimates": "pd.DataFrame({'mean': 0.3, 'lower': [0.1, 0.2, 0.25], 'upper': 0.4})",
    "plan": "mpn.screen(mpn.JAK2)",
    "posterior": "mpn.fit(mpn.simulate(mpn.JAK2, 8, rng=0))",
    "onsets": "mpn.onset_ages(posterior)",
    "variants": "fitness.simulate(40, synonymous=0.3, rng=0)",
    "growth": "fitness.fit(variants, prior=fitness.pretrained())",
    "drift": "fitness.fit_drift(variants)",
    "dif": "fitness.dif_filter(variants)",
    "squares": "fitness.fit_least_squares(variants)",
    "by_gene": "fitness.compare_genes(squares.clones)",
    "model": "risk.pretrained()",
    "ages": "pd.DataFrame({'person': [*'ab'], 'age': [50, 70], 'sex': 'male'})",
    "study": "risk.read_cohort(*risk.simulate(60, 200, rng=0))",
    "cases": "risk.compare_cases(study)",
    "retested": """risk.compare_cases(risk.read_cohort(
        pd.DataFrame({'person': [*'AABB'], 'age': [60, 65] * 2, 'aml': [1, 1, 0, 0], 'years': [8, 3] * 2, 'sex': 'F', 'weight': 1}),
        pd.DataFrame({'person': [*'AABB'], 'age': [60, 65] * 2, 'gene': 'SRSF2', 'variant': 'P95H', 'vaf': [0.02, 0.16, 0.03, 0.04]})))""",
    "design": "risk.paper_design(study)",
    "cox": "risk.fit_cox(design.rows, **design.options)",
    "scores": "cox.score(design.rows)",
    "expected": "risk.expected_drivers(design, cox.coefficients)",
    "ratios": "model.summary.assign(group='genes')",
    "clusters": "subgroups.simulate(3, 6, 1, sizes=[60] * 3, rng=0)",
    "mixture": "subgroups.fit(clusters.table, 3, restarts=1)",
    "choice": "subgroups.choose_clusters(clusters.table, range(1, 4))",
    "leukaemias": "signatures.simulate(60, genes=1000)",
    "expression": "leukaemias[0]",
    "classifier": "signatures.pretrained()",
    "assigned": "classifier.classify(expression)",
    "outcome": "signatures.survival_by_subtype(assigned['subtype'], leukaemias[1])",
    "differential": "signatures.moderated_t(expression, assigned['best'])",
    "settings": """outcome.univariate.rename(columns={'level': 'subtype'}).assign(
        alpha=0.5, log_penalty=-3, standardise=True, log_rank_p=0.2)""",
    "periods": """estimates.set_axis(['median', 'lower_quartile', 'upper_quartile'], axis=1).assign(
        test='RDW', group=['case', 'case', 'control'], start=[0, 1, 0], stop=[1, 2, 1])""",
    "performance": """estimates.add_prefix('relative_risk_').assign(
        relative_risk=0.3, sex=['all', 'male', 'female'], age=['all', '60-69', '70-79'])""",
    "person": "combined.assess(*combined.example_person())",
    "panel": "combined.screen_panel(['JAK2', 'TET2'], thresholds=[0.005, 0.02])",
}
NAMES = [(module, name) for module, calls in CALLS.items() for name in calls]


class Inputs(dict):
    def __missing__(self, name):
        self[name] = eval(INPUTS[name], globals(), self)
        return self[name]


inputs = Inputs()


def module_of(path):
    package, name = path.split(".")
    return getattr(import_module(f"hemaclone.{package}"), name)


@cache
def arguments(module, name):
    return eval(f"(lambda *args, **kwargs: (args, kwargs))({CALLS[module][name]})", None, inputs)


def build(module, name):
    args, kwargs = arguments(module, name)
    return getattr(module_of(module), name)(*args, **kwargs)


def plain(text):
    return getattr(text, "text", text)


def seen_in_bokeh(figure):
    x, y = figure.xaxis[0], figure.yaxis[0]
    glyphs = [renderer.glyph for renderer in figure.renderers if hasattr(renderer, "glyph")]
    parts = ("line_color", "fill_color", "text_color")
    shown = [legend for legend in figure.legend if legend.visible]
    return SimpleNamespace(
        title=plain(figure.title.text),
        labels=[x.axis_label or "", y.axis_label or ""],
        limits=[(axis.start, axis.end) for axis in (figure.x_range, figure.y_range)],
        ticks=[[plain(text) for text in axis.major_label_overrides.values()] for axis in (x, y)],
        percent=["JS" in type(axis.formatter).__name__ for axis in (x, y)],
        legend={item.label.value for legend in shown for item in legend.items},
        colors={str(getattr(glyph, part, "")).lower() for glyph in glyphs for part in parts},
    )


def seen_in_matplotlib(figure):
    axes = figure.axes[0]
    ticks = [
        [text.get_text() for text in axis.get_ticklabels()] for axis in (axes.xaxis, axes.yaxis)
    ]
    colors = [artist.get_color() for artist in (*axes.lines, *axes.texts)]
    colors += [color for each in axes.collections for color in each.get_facecolor()]
    legend = axes.get_legend()
    return SimpleNamespace(
        title=axes.get_title(),
        labels=[axes.get_xlabel(), axes.get_ylabel()],
        limits=[axes.get_xlim(), axes.get_ylim()],
        ticks=ticks,
        percent=[all(text.endswith("%") for text in texts) for texts in ticks],
        legend={text.get_text() for text in legend.get_texts()} if legend else set(),
        colors=set(map(to_hex, colors)),
    )


def seen(plot, backend):
    look = {"bokeh": seen_in_bokeh, "matplotlib": seen_in_matplotlib}[backend]
    return look(hv.render(plot, backend=backend))


@pytest.mark.parametrize("module", CALLS)
def test_no_figure_function_is_left_out(module):
    functions = inspect.getmembers(module_of(module), inspect.isfunction)
    figures = {
        name
        for name, function in functions
        if function.__annotations__.get("return") in ("hv.Overlay", hv.Overlay)
        and not name.startswith("_")
        and (module == "ui.survival") == function.__module__.startswith("hemaclone.ui.survival")
        and not function.__module__.endswith(("ui.theme", "ui.marks"))
    }
    assert figures == set(CALLS[module])


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
@pytest.mark.parametrize(("module", "name"), NAMES)
def test_a_figure_can_be_overlaid_restyled_rendered_and_saved(module, name, backend, tmp_path):
    plot = build(module, name)
    frame, layers = theme.frame_of(plot), theme.layers(plot)
    overlaid = seen(plot * hv.HLine(1), backend)
    assert overlaid.title == frame.title
    for place, axis in enumerate("xy"):
        label, limits, ticks = (getattr(frame, axis + part) for part in ("label", "lim", "ticks"))
        assert label in (None, overlaid.labels[place])
        for wanted, drawn in zip(limits, overlaid.limits[place], strict=True):
            assert wanted is None or drawn == pytest.approx(wanted)
        if ticks and isinstance(ticks[0], tuple):
            assert set(overlaid.ticks[place]) == {text for _, text in ticks}
        assert overlaid.percent[place] or axis not in frame.percent
    drawn = [layer for layer in layers if len(layer)]
    assert overlaid.legend >= {layer.label for layer in drawn if layer.label and frame.legend}
    assert frame.legend or not overlaid.legend
    painted = [layer for layer in drawn if "hue" not in layer.vdims]
    painted = [layer for layer in painted if not isinstance(layer, hv.Image | hv.QuadMesh)]
    assert overlaid.colors >= {theme.style_of(layer).color.lower() for layer in painted}

    kinds = {type(layer).__name__ for layer in painted} - {"Labels"}
    mine = {"Overlay": {"title": "Mine"}} | {kind: {"color": "#123456"} for kind in kinds}
    restyled = plot.opts(mine, backend=backend)
    hv.save(
        restyled,
        tmp_path / "figure.html" if backend == "bokeh" else tmp_path / "figure.svg",
        backend=backend,
    )
    (saved,) = (path.read_text() for path in tmp_path.iterdir())
    assert "Mine" in saved and (not kinds or "#123456" in saved)
