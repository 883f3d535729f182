"""What the tabs work on, an upload or else the example."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from hemaclone import datasets, io, signatures
from hemaclone.signatures import SMALLEST_COHORT
from hemaclone.text import counted
from pages import examples
from pages.examples import Data
from pages.uploads import Upload

MAPPING = pd.DataFrame({"probe": ["206674_at", "209543_s_at"], "symbol": ["FLT3", "CD34"]})
_simulated = cache(lambda: signatures.simulate(200, rng=0))
_example = examples.example(
    ["bullinger2004", "corces2016"],
    published=("adults with AML, from Bullinger et al. (2004)", lambda: datasets.bullinger2004()),
    simulated=("patients, which say nothing about real ones", _simulated),
)


@dataclass(frozen=True, eq=False)
class Cohort:
    """A matrix, and the classifier that suits it. Only an example brings its ``clinical`` table."""

    expression: pd.DataFrame
    classifier: signatures.Classifier
    source: str
    cautions: tuple[str, ...]
    reading: io.Reading | None = None
    clinical: pd.DataFrame | None = None
    simulated: bool = False


def matrix_template() -> pd.DataFrame:
    """Simulated samples, enough to be classified as they stand."""
    return _simulated()[0].iloc[:300, :24].round(2).reset_index()


def clinical_template() -> pd.DataFrame:
    """Simulated follow-up of the samples in `matrix_template`."""
    table = _simulated()[1].loc[:23, ["sample", "time", "event"]].round(2)
    return table.rename(columns={"time": "survival_years"})


def gene_set_template() -> pd.DataFrame:
    """A GMT file has no header, so the first set stands in for one."""
    sets = signatures.simulate_gene_sets()
    first, *rest = ([name, "description", *genes] for name, genes in sets.items())
    return pd.DataFrame(rest, columns=first)


def load(
    matrix: Upload[Cohort], mapping: Upload[pd.DataFrame], reference: Upload[pd.DataFrame]
) -> Cohort:
    """The uploaded cohort, or else the example."""
    if matrix:
        return matrix.read(mapping, reference)
    return _example_cohort(_example(), bool(mapping or reference))


@cache
def _example_cohort(data: Data[tuple[pd.DataFrame, pd.DataFrame]], is_waiting: bool) -> Cohort:
    if is_waiting:
        cohort = _example_cohort(data, False)
        waiting = "This is still the example. Choose your expression matrix as well."
        return replace(cohort, cautions=(waiting, *cohort.cautions))
    expression, clinical = data.content
    classifier = signatures.pretrained().for_genes(expression)
    cautions = _refitted(classifier)
    return Cohort(expression, classifier, data.source, cautions, None, clinical, data.simulated)


def read_matrix(file: io.Upload, mapping: Upload[pd.DataFrame], **options: Any) -> pd.DataFrame:
    """Read genes by samples."""
    return signatures.read_expression(file, mapping=mapping.read() if mapping else None, **options)


def read_cohort(
    matrix: io.Upload,
    mapping: Upload[pd.DataFrame],
    reference: Upload[pd.DataFrame],
    **options: Any,
) -> Cohort:
    """Read a matrix, and refit or freeze the shipped classifier as it needs."""
    expression, shipped = read_matrix(matrix, mapping, **options), signatures.pretrained()
    source, losses = f"Your file {matrix.name}.", []
    if reference:
        standard = reference.read(mapping)
        shared = standard[standard.index.isin(expression.index)]
        if shared.empty:
            raise ValueError(f"{reference.name} and {matrix.name} have no gene in common.")
        if shared.shape[1] < SMALLEST_COHORT:
            raise ValueError(
                f"{reference.name} has {counted(shared.shape[1], 'sample')}, and a reference "
                f"cohort needs {SMALLEST_COHORT} or more."
            )
        classifier = shipped.for_genes(shared).freeze(shared)
        source += f" Scaled on the {shared.shape[1]:,} samples of {reference.name}."
        losses = [f"{reference.name}: {loss}" for loss in io.reading(standard).losses()]
    elif expression.shape[1] < SMALLEST_COHORT:
        raise ValueError(
            f"The matrix has {counted(expression.shape[1], 'sample')}. Genes are scaled on the "
            f"batch, so with fewer than {SMALLEST_COHORT} a label depends on who else is in it. "
            "Add a reference cohort from the same platform."
        )
    else:
        classifier = shipped.for_genes(expression)
    cautions = (*losses, *_refitted(classifier))
    return Cohort(expression, classifier, source, cautions, io.reading(expression))


def _refitted(classifier: signatures.Classifier) -> tuple[str, ...]:
    shipped = signatures.pretrained()
    if classifier.coefficients.equals(shipped.coefficients):
        return ()
    return (
        f"Some of the {len(shipped.genes)} signature genes are absent, so the classifier was "
        f"refitted on the shared genes, and uses {len(classifier.genes)}.",
    )


def gene_sets(upload: Upload[Any], simulated: bool) -> tuple[Any, str]:
    """The sets to test and their name. They are None if there are none at hand."""
    if upload:
        return upload.read(), f"Gene sets from {upload.name}."
    if simulated:
        return upload.recall(signatures.simulate_gene_sets), "The gene sets are simulated too."
    if datasets.available("gene_sets"):
        hallmarks = upload.recall(signatures.read_gmt, datasets.gene_sets("hallmark"))
        return hallmarks, "MSigDB's hallmark gene sets."
    return None, "For enrichment, choose a GMT file or run hemaclone fetch."
