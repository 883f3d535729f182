"""A fitted set of signatures, and what it says of a cohort."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import datasets, parallel, saved
from hemaclone.io import InputError, Question, SetAsideWarning
from hemaclone.signatures import assignment, matrix
from hemaclone.signatures.assignment import UNCLASSIFIED_SHARE, Reference
from hemaclone.signatures.training import UNCLASSIFIED, Training, prepare
from hemaclone.text import Displayed, counted, listed, quoted

FEWEST_SHARED = 100
KIND = "signature classifier"
_SETTINGS = ("alpha", "penalty", "standardise", "cohort")
_LAYOUT = {
    "alpha": float,
    "penalty": float,
    "standardise": bool,
    "cohort": str,
    "intercepts": [float, "columns of genes"],
    "coefficients": saved.table({str: float}, rows="genes", index=str),
    "centroids": [float, "genes", "columns of genes"],
    "spread": [float, "genes"],
    "deviance": saved.Maybe(
        {
            "index": [float, "penalties"],
            "columns": [float, "alphas"],
            "data": [float | None, "penalties", "alphas"],
        }
    ),
    "training": saved.Maybe(
        {
            "values": saved.table({str: float}, rows="offered", index=str),
            "labels": [int, "columns of offered"],
        }
    ),
    "reference": saved.Maybe(
        {
            "locations": saved.table({"median": float, "sd": float}, rows="located", index=str),
            "top": [float],
            "cutoff": float,
        }
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Displayed):
    """Signatures of cell types, from `fit` or `pretrained`.

    Attributes
    ----------
    coefficients, centroids
        Predictive genes by classes: each gene's weight, and its mean in the centred training cells.
    spread
        Each predictive gene's standard deviation in the training cells.
    deviance
        Held-out deviance by log penalty and alpha, if those were cross-validated.
    training
        The sorted cells, which a refit needs.
    reference
        The scaling and cut-off that `freeze` stored.
    """

    intercepts: pd.Series
    coefficients: pd.DataFrame
    centroids: pd.DataFrame
    spread: pd.Series
    alpha: float
    penalty: float
    standardise: bool
    cohort: str
    deviance: pd.DataFrame | None = None
    training: Training | None = None
    reference: Reference | None = None

    @classmethod
    def trained(
        cls, training: Training, alpha: float, penalty: float, standardise: bool
    ) -> Classifier:
        """Fit the training cells at one mixing weight and penalty, with no cross-validation."""
        intercepts, coefficients = training.solve(alpha, penalty, standardise)
        if coefficients.empty:
            raise InputError(
                f"No gene predicts the classes at a penalty as high as {penalty:.3g}.",
                remedy="Check the labels",
                question=Question("penalty"),
            )
        values = training.values.loc[coefficients.index]
        centroids = values.T.groupby(training.labels, observed=True).mean().T
        return cls(
            intercepts,
            coefficients,
            centroids.set_axis(coefficients.columns, axis=1),
            values.std(axis=1),
            float(alpha),
            float(penalty),
            standardise,
            counted(values.shape[1], "training sample"),
            training=training,
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes."""
        return tuple(self.coefficients.columns)

    @property
    def genes(self) -> pd.Index:
        """The predictive genes: those with a coefficient for any class."""
        return self.coefficients.index

    @property
    def overlap(self) -> pd.DataFrame:
        """The number of ``genes`` that predict exactly each set of ``classes``."""
        sets = self.coefficients.ne(0).apply(lambda uses: " + ".join(uses.index[uses]), axis=1)
        return sets.value_counts().rename_axis("classes").reset_index(name="genes")

    def classify(
        self,
        expression: pd.DataFrame,
        *,
        unclassified: float | None = None,
        cutoff: float | None = None,
    ) -> pd.DataFrame:
        """Give each sample a probability for each class, its ``best`` class and its ``subtype``.

        Genes are centred on the cohort's medians and scaled to the training cells' variance, so a
        label says "more like this class than the rest of the cohort is". After `freeze`, the
        reference cohort plays that part. A cohort that lacks predictive genes gets a refit.

        Parameters
        ----------
        unclassified
            The share of the cohort, or of the reference, whose subtype is UC for being the least
            certain. By default 0.15, or the share that was frozen.
        cutoff
            Instead of a share, the probability below which a sample is UC.

        Examples
        --------
        >>> from hemaclone import signatures
        >>> cohort, _ = signatures.simulate(40, rng=0)
        >>> int(pretrained().classify(cohort)["subtype"].eq("UC").sum())
        6
        """
        expression = self._cohort(expression)
        shares = self._adapted(expression)._probabilities(expression)
        if cutoff is None and self.reference and unclassified is None:
            cutoff = self.reference.cutoff
        if cutoff is None:
            top = self.reference.top if self.reference else shares.max(axis=1).to_numpy()
            share = UNCLASSIFIED_SHARE if unclassified is None else unclassified
            cutoff = assignment.cutoff_for(top, share)
        return assignment.labelled(shares, cutoff)

    def freeze(
        self, reference: pd.DataFrame, *, unclassified: float = UNCLASSIFIED_SHARE
    ) -> Classifier:
        """Return a classifier that labels any later sample as this cohort's own are labelled.

        It keeps the cohort's medians, standard deviations and cut-off, so a sample gets the same
        answer alone or in any batch. Later samples must come from the same platform and pipeline.
        """
        thawed = replace(self, reference=None)
        reference = thawed._cohort(reference)
        own = thawed._adapted(reference)
        top = own._probabilities(reference).max(axis=1).dropna().sort_values().to_numpy()
        locations = matrix.locations(matrix.rows_for(own._offered, reference))
        cutoff = assignment.cutoff_for(top, unclassified)
        return replace(own, reference=Reference(locations, top, cutoff))

    def for_genes(self, expression: pd.DataFrame) -> Classifier:
        """Return this classifier if the cohort has all its genes, or else a refit on shared genes.

        A gene that is constant, or missing in most samples, counts as absent. The refit keeps alpha
        and the penalty.
        """
        lacking = self.genes.difference(self._z_scores(expression, self.genes).index)
        if lacking.empty:
            return self
        problem = (
            f"The matrix lacks {len(lacking)} of the {len(self.genes)} predictive genes "
            f"({listed(list(lacking), most=3)}); its rows begin "
            f"{matrix.examples(expression.index[:3])}."
        )
        if self.reference:
            raise InputError(
                f"{problem} A frozen classifier cannot be refitted without changing its answers. "
                "Freeze it again on the genes that both cohorts have."
            )
        shared = self._z_scores(expression, self._offered).index
        fewest = min(FEWEST_SHARED, len(self._offered) / 2) if self.training else 1
        if len(shared) < fewest:
            raise InputError(
                f"{problem} Only {counted(len(shared), 'training gene')} vary in it, too few for a "
                "refit. Rows must be gene symbols: signatures.read_expression maps other ids."
            )
        training = self._cells(f"{problem} A refit on the shared genes").on_genes(shared)
        narrowed = replace(self, training=training)
        return narrowed.with_settings(self.alpha, self.penalty, self.standardise)

    def with_settings(self, alpha: float, penalty: float, standardise: bool) -> Classifier:
        """Return a refit on the same cells and genes, not frozen."""
        refit = self.trained(self._cells("A refit"), alpha, penalty, standardise)
        return replace(refit, cohort=self.cohort)

    def scaled(self, expression: pd.DataFrame) -> pd.DataFrame:
        """Return the predictive genes by samples, centred and scaled as `classify` sees them."""
        expression = self._cohort(expression)
        own = self._adapted(expression)
        return own._z_scores(expression, own.genes).mul(own.spread, axis=0)

    def validate(self, expression: pd.DataFrame, labels: Iterable[object]) -> pd.DataFrame:
        """Count the known classes of independent sorted cells against their predicted subtypes.

        The cells are scaled as a cohort of their own, however few, so they must span the classes.
        The rows come twice: with every sample assigned, and with the least certain 15% as UC.
        """
        expression = matrix.checked(expression)
        known = matrix.per_sample(labels, expression, "label").astype(str)
        if set(known) != set(self.classes):
            raise InputError(
                f"Validation needs samples of {listed(self.classes)} and of nothing else, but "
                f"these are {listed([*map(quoted, known.unique())])}."
            )
        shares = replace(self, reference=None)._adapted(expression)._probabilities(expression)
        cutoff = assignment.cutoff_for(shares.max(axis=1).to_numpy(), UNCLASSIFIED_SHARE)
        assigned = assignment.labelled(shares, cutoff)
        tables = {
            name: pd.crosstab(known.rename("known"), assigned[column].astype(object)).reindex(
                index=self.classes, columns=[*self.classes, UNCLASSIFIED], fill_value=0
            )
            for name, column in {"all assigned": "best", "with UC": "subtype"}.items()
        }
        return pd.concat(tables, names=["rule"]).rename_axis(columns="predicted")

    def stability(
        self,
        expression: pd.DataFrame,
        *,
        resamples: int = 100,
        rng: parallel.Seed = 0,
        threads: int | None = None,
        progress: parallel.Progress | None = None,
    ) -> pd.Series:
        """Return the share of refits in which each sample keeps its best class.

        Each refit draws the training cells again within their classes, and chooses its own genes.
        With a handful of cells per class, this understates how far new donors would move a label.
        """
        if resamples < 1:
            raise ValueError(f"resamples must be 1 or more, not {resamples}.")
        training = self._cells("Resampling")
        best = self.classify(expression)["best"]
        z = self._z_scores(matrix.checked(expression), self._offered)
        refit = partial(self._resampled_best, training.on_genes(z.index), z)
        draws = parallel.run_seeded(
            refit, range(resamples), rng=rng, threads=threads, progress=progress
        )
        kept = (np.array(draws) == best.cat.codes.to_numpy()).mean(axis=0)
        return pd.Series(kept, best.index, name="stability").where(best.notna())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the classifier as JSON, with its training cells and any frozen reference."""
        content = {name: getattr(self, name) for name in _SETTINGS} | {
            "intercepts": self.intercepts,
            "coefficients": _packed(self.coefficients),
            "centroids": self.centroids.to_numpy(),
            "spread": self.spread,
        }
        if (grid := self.deviance) is not None:
            content["deviance"] = _packed(grid.astype(object).where(np.isfinite(grid), None))
        if cells := self.training:
            values = _packed(cells.values.rename(columns=str))
            content["training"] = {"values": values, "labels": cells.labels.codes}
        if frozen := self.reference:
            content["reference"] = vars(frozen) | {"locations": _packed(frozen.locations)}
        saved.save(path, KIND, content)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Classifier:
        """Read a classifier that `save` wrote."""

        def build(**content: Any) -> Classifier:
            coefficients = _unpacked(content["coefficients"])
            genes, classes = coefficients.axes
            fields = {name: content[name] for name in _SETTINGS}
            if grid := content.get("deviance"):
                grid = _unpacked(grid).fillna(np.inf)
                fields["deviance"] = grid.rename_axis(index="log_penalty", columns="alpha")
            if cells := content.get("training"):
                labels = pd.Categorical.from_codes(cells["labels"], classes)
                fields["training"] = Training(_unpacked(cells["values"]), labels)
            if frozen := content.get("reference"):
                locations, top = _unpacked(frozen["locations"]), np.array(frozen["top"], float)
                fields["reference"] = Reference(locations, top, frozen["cutoff"])
            intercepts = pd.Series(content["intercepts"], classes, float)
            centroids = pd.DataFrame(content["centroids"], genes, classes, float)
            spread = pd.Series(content["spread"], genes, float)
            return cls(intercepts, coefficients, centroids, spread, **fields)

        return saved.load(path, KIND, build, _LAYOUT)

    def __repr__(self) -> str:
        frozen = f" Frozen on {len(self.reference.top):,} samples." if self.reference else ""
        return (
            f"{listed(self.classes)} from {counted(len(self.genes), 'predictive gene')} (alpha "
            f"{self.alpha:.2g}, log penalty {np.log(self.penalty):.1f}), learned on "
            f"{self.cohort}.{frozen}"
        )

    @property
    def _offered(self) -> pd.Index:
        return self.training.values.index if self.training else self.genes

    def _cells(self, purpose: str) -> Training:
        if self.training is None:
            raise InputError(
                f"{purpose} needs the training cells, which do not come with the package. "
                "Run `hemaclone fetch`, and start again from signatures.pretrained()."
            )
        return self.training

    def _cohort(self, expression: pd.DataFrame) -> pd.DataFrame:
        expression = matrix.checked(pd.DataFrame(expression))
        if not self.reference:
            assignment.require_cohort(expression)
        return expression

    def _adapted(self, expression: pd.DataFrame) -> Classifier:
        own = self.for_genes(expression)
        if own is not self:
            warnings.warn(
                "The cohort lacks some predictive genes, so the classifier was refitted on the "
                f"{len(own._offered):,} shared ones. for_genes(cohort) returns that refit.",
                SetAsideWarning,
                stacklevel=3,
            )
        return own

    def _z_scores(self, expression: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        rows = matrix.rows_for(genes, expression)
        locations = self.reference.locations if self.reference else matrix.locations(rows)
        return assignment.z_scores(rows[rows.index.isin(locations.index)], locations)

    def _probabilities(self, expression: pd.DataFrame) -> pd.DataFrame:
        z = self._z_scores(expression, self.genes)
        weights = self.coefficients.mul(self.spread, axis=0)
        shares = assignment.probabilities(z, weights, self.intercepts)
        shares[~assignment.trusted(z, weights)] = np.nan
        return shares

    def _resampled_best(
        self, training: Training, z: pd.DataFrame, _: int, generator: np.random.Generator
    ) -> np.ndarray:
        cells = training.resampled(generator)
        intercepts, coefficients = cells.solve(self.alpha, self.penalty, self.standardise)
        # Centring moves only the intercepts, so it can wait until the genes are chosen.
        chosen = cells.values.loc[coefficients.index].to_numpy()
        intercepts += np.median(chosen, axis=1) @ coefficients.to_numpy()
        weights = coefficients * chosen.std(axis=1, ddof=1, keepdims=True)
        return assignment.probabilities(z, weights, intercepts).to_numpy().argmax(axis=1)


def _packed(table: pd.DataFrame) -> dict[str, Any]:
    return {"index": table.index, "columns": table.columns, "data": table.to_numpy()}


def _unpacked(table: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(**table, dtype=float).rename_axis("gene")


def shipped() -> Classifier:
    """Return the package's classifier as it is stored, without its training cells."""
    return Classifier.load(saved.SHIPPED / "signatures.json")


def pretrained() -> Classifier:
    """Return the HSC, GMP and MEP classifier that comes with the package.

    It was learned on 12 sorted RNA-seq profiles of Corces et al. (2016). After ``hemaclone fetch``
    it has those cells at hand, and can be refitted for a cohort that lacks some of its genes.
    """
    cells = _corces() if datasets.available("corces2016") else None
    return replace(shipped(), training=cells)


@cache
def _corces() -> Training:
    expression, samples = datasets.corces2016()
    return prepare(expression, samples["label"])
