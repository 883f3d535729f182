"""The sorted cells that a classifier learns from, and one fit to them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone.io import InputError, SetAsideWarning
from hemaclone.signatures import matrix
from hemaclone.text import counted, quoted

UNCLASSIFIED = "UC"
"""The subtype of the samples whose class is least certain."""

RESERVED = (UNCLASSIFIED, "best", "subtype")


@dataclass(frozen=True, eq=False)
class Training:
    """Median-centred log values, genes by samples, and each sample's class."""

    values: pd.DataFrame
    labels: pd.Categorical

    def on_genes(self, genes: pd.Index) -> Training:
        return Training(self.values[self.values.index.isin(genes)], self.labels)

    def resampled(self, generator: np.random.Generator) -> Training:
        """Draw each class again with replacement. The draw is not centred afresh."""
        # By code, since threads call this and would race to build pandas' look-up of names.
        codes = range(len(self.labels.categories))
        members = [np.flatnonzero(self.labels.codes == code) for code in codes]
        drawn = np.concatenate([generator.choice(own, len(own)) for own in members])
        return Training(self.values.iloc[:, drawn], self.labels[drawn])

    def design(self, standardise: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return samples by genes for the solver, and what each gene was divided by."""
        values = self.values.to_numpy().T
        scale = values.std(axis=0) if standardise else np.ones(values.shape[1])
        scale[scale == 0] = 1
        return values / scale, scale

    def solve(
        self, alpha: float, penalty: float, standardise: bool
    ) -> tuple[pd.Series, pd.DataFrame]:
        """Return the intercepts, and the coefficients of the genes that have any."""
        from hemaclone.signatures.elastic_net import solver as elastic_net

        design, scale = self.design(standardise)
        codes, classes = self.labels.codes.astype(np.int64), self.labels.categories
        intercepts, weights = elastic_net.solve(design, codes, alpha=alpha, penalty=penalty)
        chosen = weights.any(axis=1)
        weights = weights[chosen] / scale[chosen, None]
        genes = self.values.index[chosen]
        return pd.Series(intercepts, classes), pd.DataFrame(weights, genes, classes)


def prepare(expression: pd.DataFrame, labels: Iterable[object]) -> Training:
    """Check a training set and centre it. A missing value counts as its gene's median."""
    expression = matrix.checked(expression).rename(index=str).rename_axis("gene")
    classes = matrix.per_sample(labels, expression, "label")
    if not isinstance(classes.dtype, pd.CategoricalDtype):
        classes = classes.astype(pd.CategoricalDtype(classes.unique()))
    named = pd.Categorical(classes).remove_unused_categories().rename_categories(str)
    if len(named.categories) < 2:
        raise InputError(f"Every sample is {quoted(named[0])}. Training needs two classes or more.")
    if taken := [name for name in named.categories if name in RESERVED]:
        raise InputError(f"A class cannot be named {quoted(taken[0])}. Rename it.")
    medians = matrix.locations(expression)["median"]
    if medians.empty:
        raise InputError("No gene varies between the samples, so there is nothing to learn.")
    if gaps := int(expression.isna().to_numpy().sum()):
        warnings.warn(
            f"The training matrix lacks {counted(gaps, 'value')}. Each counts as its gene's "
            "median, and a gene that is missing in most samples is left out.",
            SetAsideWarning,
            stacklevel=3,
        )
    return Training(expression.loc[medians.index].sub(medians, axis=0).fillna(0), named)
