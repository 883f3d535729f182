"""The tab that refits the model on what a less sensitive assay would have seen."""

from typing import Any

import numpy as np
import pandas as pd

from hemaclone import datasets, io, risk, ui
from hemaclone.risk import plots
from hemaclone.text import counted, percent
from pages import examples
from pages.examples import Data
from pages.risk.people import awaited
from pages.uploads import Upload

VAFS = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
PEOPLE = pd.DataFrame(
    {
        "person": ["example-1", "example-2", "example-3"],
        "age": [72, 64, 70],
        "sex": ["male", "female", "male"],
        "aml": [1, 0, 0],
        "years": [4.5, 12.0, 11.2],
    }
)
_example = examples.example(
    ["abelson2018"],
    published=(
        "the real cohort of Abelson et al. (2018)",
        lambda: risk.read_cohort(*datasets.abelson2018()),
    ),
    simulated=("people", lambda: risk.read_cohort(*risk.simulate(rng=0))),
)


class Study:
    """A cohort, and the held-out result at each threshold that this visitor has tried."""

    def __init__(self, data: Data[risk.Cohort]) -> None:
        self.cohort = data.content
        self.tried: dict[float, risk.HeldOut] = {}

    def held_out(self, vaf: float) -> risk.HeldOut:
        if vaf not in self.tried:
            # The seed gives every threshold the same folds.
            seen = self.cohort.above(vaf)
            self.tried[vaf] = risk.cross_validate(seen, repeats=1, resamples=200, rng=0, threads=1)
        return self.tried[vaf]


def read_variants(file: io.Upload, **options: Any) -> pd.DataFrame:
    """Read the calls, with their other columns, since ``start`` may say which sample each is in."""
    return io.read_variants(file, require=["person", "gene", "vaf"], keep_others=True, **options)


def read(people: io.Upload, variants: Upload[pd.DataFrame], **options: Any) -> Data[risk.Cohort]:
    """Read both files as one cohort."""
    cohort = risk.read_cohort(people, variants.read(), **options)
    source = f"Your files {people.name} and {variants.name}."
    return Data(cohort, source, reading=io.reading(cohort.rows))


def assay(
    *, vaf: float, people: Upload[Data[risk.Cohort]], variants: Upload[pd.DataFrame]
) -> ui.Result:
    """Compare an assay that detects this VAF and no less with the one that was used."""
    if waiting := awaited(people.file, variants.file):
        return waiting
    data = people.read(variants) if people else _example()
    study, cohort = people.recall(Study, data), data.content
    best, here = study.held_out(0), study.held_out(vaf)
    shares = [cohort.carriers(each).any(axis=1).groupby("case").mean() for each in VAFS]
    table = pd.DataFrame(shares, VAFS).rename(columns={1: "cases", 0: "controls"})
    ranked = {each: (held.concordance, *held.interval) for each, held in study.tried.items()}
    table = table.join(pd.DataFrame(ranked, ["concordance", "lower", "upper"]).T)
    every, seen = table.loc[0], table.loc[vaf]
    table = table.rename_axis(index="vaf", columns=None).reset_index()

    assay = f"An assay that detects a VAF of {percent(vaf)} or more" if vaf else "The assay used"
    answer = (
        f"{assay} finds a driver in {seen['cases']:.0%} of those who went on to AML and "
        f"{seen['controls']:.0%} of controls. Refitted to that, the model has a held-out "
        f"concordance of {here.concordance:.2f} (95% interval {here.interval[0]:.2f} to "
        f"{here.interval[1]:.2f}; 0.5 is chance, and 1 ranks every case above every control)."
    )
    if vaf:
        answer += (
            f" With every call, these are {every['cases']:.0%}, {every['controls']:.0%} and "
            f"{best.concordance:.2f}."
        )
    figure = plots.thresholds(table, chosen=vaf, simulated=data.simulated)
    return ui.Result(
        answer=answer,
        source=(
            f"{data.source} {cohort}. One round of ten-fold nested cross-validation. "
            "Each threshold that you try joins the figure."
        ),
        cautions=_losses(cohort) if people else [],
        reading=data.reading,
        figures={"Thresholds": figure},
        tables={
            f"By threshold{data.label}": _readable(table),
            f"Future cases with a driver, by gene{data.label}": _by_gene(cohort, vaf),
        },
        downloads={f"By threshold{data.label}": table},
    )


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    ranked = table[["concordance", "lower", "upper"]].to_numpy()
    return pd.DataFrame(
        {
            "Smallest VAF": [percent(vaf) if vaf else "any" for vaf in table["vaf"]],
            "Cases": table["cases"].map("{:.0%}".format),
            "Controls": table["controls"].map("{:.0%}".format),
            "Concordance (95% interval)": [
                "" if np.isnan(row[0]) else "{:.2f} ({:.2f} to {:.2f})".format(*row)
                for row in ranked
            ],
        }
    )


def _by_gene(cohort: risk.Cohort, vaf: float) -> pd.DataFrame:
    every, seen = (cohort.carriers(each).loc[1].sum() for each in (0, vaf))
    table = pd.DataFrame({"Carriers": every, "Detected": seen, "Missed": every - seen})
    return table[every > 0].sort_values("Carriers", ascending=False).rename_axis("Gene")


def _losses(cohort: risk.Cohort) -> list[str]:
    calls = io.reading(cohort.variants)
    losses = [*(calls.earlier.losses() if calls.earlier else []), *calls.losses()]
    if left := calls.rows - len(cohort.variants):
        losses.append(f"Left out {counted(left, 'call')}: silent, or with a zero or empty VAF.")
    return losses
