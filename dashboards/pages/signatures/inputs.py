"""What the tabs work on, an upload or else the example, and one visitor's memory of it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from hemaclone import datasets, io, signatures
from hemaclone.signatures import SMALLEST_COHORT
from hemaclone.text import counted

ORIENTATIONS = {
    "Work it out": None,
    "Genes in rows": "genes in rows",
    "Genes in columns": "genes in columns",
}
SCALES = {"Work it out": None, "Counts": "counts", "Linear": "linear", "Log": "log"}
MAPPING = pd.DataFrame({"probe": ["206674_at", "209543_s_at"], "symbol": ["FLT3", "CD34"]})

Value = TypeVar("Value")


class Memory:
    """One visitor's latest results of each slow step, so that a slider repeats none of them."""

    def __init__(self) -> None:
        self._steps: dict[Callable[..., Any], dict[Hashable, Any]] = {}

    def recall(self, step: Callable[..., Value], *arguments: Hashable, most: int = 1) -> Value:
        """Return ``step(*arguments)``, and keep the `most` recent answers of that step."""
        known = self._steps.get(step, {})
        if arguments not in known:
            # A new dictionary, since another tab's thread may be reading the old one.
            known = dict([*known.items(), (arguments, step(*arguments))][-most:])
            self._steps[step] = known
        return known[arguments]


class Files(NamedTuple):
    """The first tab's uploads, and how to read them."""

    matrix: io.Upload | None
    mapping: io.Upload | None
    reference: io.Upload | None
    orientation: str | None
    scale: str | None
    sheet: str | None


@dataclass(frozen=True, eq=False)
class Cohort:
    """A matrix, and the classifier that suits it. Only an example brings its ``clinical`` table."""

    expression: pd.DataFrame
    classifier: "signatures.Classifier"
    source: str
    cautions: tuple[str, ...]
    reading: io.Reading | None
    clinical: pd.DataFrame | None
    simulated: bool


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


def load(files: Files) -> Cohort:
    """Read the uploads, and refit or freeze the shipped classifier as they need."""
    return _load(files) if any(files) else _example(_has_bullinger())


def _has_bullinger() -> bool:
    return datasets.available("bullinger2004") and datasets.available("corces2016")


@cache
def _example(real: bool) -> Cohort:
    """Refitted once for all visitors, and again if the real cohort has since been fetched."""
    return _load(Files(None, None, None, None, None, None))


def _load(files: Files) -> Cohort:
    matrix, mapping, reference, orientation, scale, sheet = files

    def read(file: io.Upload) -> pd.DataFrame:
        return signatures.read_expression(
            file, mapping=mapping, orientation=orientation, scale=scale, sheet=sheet
        )

    clinical, simulated, cautions = None, False, []
    if matrix:
        expression, source = read(matrix), f"Your file {matrix.name}."
    elif _has_bullinger():
        expression, clinical = _bullinger()
        source = "Adults with AML, from Bullinger et al. (2004)."
    else:
        (expression, clinical), simulated = _simulated(), True
        source = "Simulated patients, which say nothing about real ones."
    if not matrix and (mapping or reference):
        cautions.append("This is still the example. Choose your expression matrix as well.")

    classifier = shipped = signatures.pretrained()
    if matrix and reference:
        standard = read(reference)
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
        cautions += [f"{reference.name}: {loss}" for loss in io.reading(standard).losses()]
    elif expression.shape[1] < SMALLEST_COHORT:
        raise ValueError(
            f"The matrix has {counted(expression.shape[1], 'sample')}. Genes are scaled on the "
            f"batch, so with fewer than {SMALLEST_COHORT} a label depends on who else is in it. "
            "Add a reference cohort from the same platform."
        )
    else:
        classifier = shipped.for_genes(expression)
    if not classifier.coefficients.equals(shipped.coefficients):
        cautions.append(
            f"Some of the {len(shipped.genes)} signature genes are absent, so the classifier was "
            f"refitted on the shared genes, and uses {len(classifier.genes)}."
        )
    reading = io.reading(expression) if matrix else None
    return Cohort(expression, classifier, source, tuple(cautions), reading, clinical, simulated)


def gene_sets(file: io.Upload | None, simulated: bool) -> tuple[Any, str]:
    """The sets to test and their name. They are None if there are none at hand."""
    if file:
        return signatures.read_gmt(file), f"Gene sets from {file.name}."
    if simulated:
        return signatures.simulate_gene_sets(), "The gene sets are simulated too."
    if datasets.available("gene_sets"):
        return signatures.read_gmt(datasets.gene_sets("hallmark")), "MSigDB's hallmark gene sets."
    return None, "For enrichment, choose a GMT file or run hemaclone fetch."


@cache
def _bullinger() -> tuple[pd.DataFrame, pd.DataFrame]:
    return datasets.bullinger2004()


@cache
def _simulated() -> tuple[pd.DataFrame, pd.DataFrame]:
    return signatures.simulate(200, rng=0)
