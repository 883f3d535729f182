"""The MPN dashboard: explore the model with sliders, or fit it to a table of patients."""

from typing import Any

import pandas as pd
import panel as pn

from hemaclone import datasets, io, mpn, ui
from hemaclone.mpn import plots
from hemaclone.text import counted, percent, probability
from pages import examples
from pages.examples import Data
from pages.uploads import Chooser, Upload

PEOPLE_DRAWN = 30
UPLOAD_LIMIT = 20_000_000  # bytes: a thousand for each of the most patients that can be fitted
TEMPLATE = pd.DataFrame(
    {
        "person": ["example-1", "example-2", "example-3"],
        "age": [48, 61, 73],
        "vaf": [0.08, 0.21, 0.35],
    }
)
PRESETS = {
    gene: {name: getattr(model, name) for name in ("delta", "q", "mean_onset", "k_m")} | assay
    for gene, model, assay in [
        ("JAK2", mpn.JAK2, mpn.JAK2_ASSAY),
        ("CALR", mpn.CALR, mpn.CALR_ASSAY),
    ]
}
_VAFS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
_example = examples.example(
    ["williams2022"],
    published=(
        "the real JAK2 V617F patients of Williams et al. (2022)",
        lambda: datasets.jak2_carriers("williams2022"),
    ),
    simulated=("JAK2 carriers", lambda: mpn.simulate(mpn.JAK2, 15, measure="colonies", rng=0)),
)


def explore(*, detection_vaf: float, late_fraction: float, **parameters: float) -> ui.Result:
    """Show what one set of `mpn.Model` parameters implies for clones and for screening."""
    model = mpn.Model(**parameters)
    assay = {"detection_vaf": detection_vaf, "late_fraction": late_fraction}
    plan = mpn.screen(model, **assay)
    lives = mpn.trajectories(model, PEOPLE_DRAWN, rng=0)  # the same people at every setting
    genes = [gene for gene, preset in PRESETS.items() if preset == parameters | assay]
    origin = (
        f"The estimates of Hermange et al. (2022) for {genes[0]}, with the blood output assumed"
        if genes
        else "Your own settings of the model of Hermange et al. (2022)"
    )
    return ui.Result(
        answer=str(plan),
        source=f"{origin}. An established clone doubles every {model.doubling_time:.1f} years.",
        figures={
            "Trajectories": plots.trajectories(
                lives, model, **assay, title=f"Clones of {PEOPLE_DRAWN} people"
            ),
            "Screening": plots.screening(plan),
        },
        tables={
            "Share of clones by age at the test": plan.curve[
                ["age", "early", "missed", "late"]
            ].round(4)
        },
    )


def _read(file: io.Upload, **options: Any) -> Data[pd.DataFrame]:
    patients = mpn.read_patients(file, **options)
    source = f"Your file {file.name}: {counted(len(patients), 'patient')}."
    return Data(patients, source, reading=io.reading(patients))


def fit(*, file: Upload[Data[pd.DataFrame]], detection_vaf: float | None, k_m: float) -> ui.Result:
    """Fit an uploaded table of patients, or the example if there is none."""
    data = file.read() if file else _example()
    posterior = mpn.fit(data.content, detection_vaf=detection_vaf, k_m=k_m)
    onsets, simulated = mpn.onset_ages(posterior), data.simulated
    delta, _, onset = posterior.summary.itertuples()
    return ui.Result(
        answer=(
            f"The mutation arises at a mean age of {onset.mean:.0f} years (90% interval "
            f"{onset.lower:.0f} to {onset.upper:.0f}) and gives an advantage Δ of {delta.mean:.3f} "
            f"({delta.lower:.3f} to {delta.upper:.3f}). The probability that it arose before birth "
            f"in every patient is {probability(posterior.p_fetal)} "
            f"(Bayes factor {posterior.bayes_factor:.2g})."
        ),
        source=" ".join([data.source, *posterior.likelihood.notes]),
        cautions=posterior.doubts,
        reading=data.reading,
        figures={
            "Fit": plots.bands(posterior, simulated=simulated),
            "Onsets": plots.onsets(onsets, simulated=simulated),
            "Advantage": plots.marginal(
                posterior, "delta", title="What the data say about Δ", simulated=simulated
            ),
            "Mean onset": plots.marginal(
                posterior, "mean_onset", title="What the data say about λ", simulated=simulated
            ),
        },
        tables={
            f"Estimates with 90% intervals{data.label}": posterior.summary.rename_axis("parameter"),
            f"Ages at onset with 90% intervals{data.label}": onsets,
        },
    )


def tabs() -> tuple[ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    start = PRESETS["JAK2"]
    sliders = {
        "delta": ui.Slider(
            "Advantage Δ (per division)",
            "The chance that a division gives two stem cells, minus the chance of none.",
            values=ui.steps(0.002, 0.06, 0.001),
            value=start["delta"],
        ),
        "mean_onset": ui.Slider(
            "Mean age at onset λ (years)",
            "When the mutation arises; 0 is before birth.",
            values=range(51),
            value=start["mean_onset"],
        ),
        "q": ui.Slider(
            "Extinction q (probability)",
            "Chance that a new mutant clone dies out.",
            values=ui.steps(0, 0.99, 0.01),
            value=start["q"],
        ),
        "k_m": _k_m_slider(),
        "detection_vaf": ui.Slider(
            "Detection threshold (VAF)",
            "The smallest variant allele fraction that the blood test can see.",
            values=_VAFS,
            value=start["detection_vaf"],
            percent=True,
        ),
        "late_fraction": ui.Slider(
            "Too late (share of stem cells)",
            "A larger clone counts as found too late.",
            values=ui.steps(0.01, 0.9, 0.01),
            value=start["late_fraction"],
            percent=True,
        ),
    }
    inputs = {
        "file": Chooser(
            "Your patients",
            "A row each, with age in years and one of: vaf (with depth, if known), "
            "clonal_fraction, or mutant and total colonies. CSV or Excel.",
            reader=_read,
            template=TEMPLATE,
            limit=UPLOAD_LIMIT,
        ),
        "detection_vaf": ui.Choice(
            "Detection limit (VAF)",
            "Set it if smaller clones would have been missed.",
            options={"No limit": None} | {percent(vaf): vaf for vaf in _VAFS},
        ),
        "k_m": _k_m_slider(),
    }
    presets = {f"{gene} preset": values for gene, values in PRESETS.items()}
    return (
        ui.Tab("Explore the model", explore, sliders, presets=presets, remember=True),
        ui.Tab("Fit patients", fit, inputs, working="Fitting the model…", remember=True),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("MPN onset and screening", *tabs())


def _k_m_slider() -> ui.Slider:
    return ui.Slider(
        "Blood output k_m (× wild type)",
        "Blood cells made by a mutant progenitor, for each made by a normal one.",
        values=ui.steps(1, 15, 0.5),
        value=mpn.Constants().k_m,
    )
