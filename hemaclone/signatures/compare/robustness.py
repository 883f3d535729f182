"""How far a survival result depends on the classifier's settings."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from hemaclone.signatures.classifier import Classifier
from hemaclone.signatures.compare.outcomes import survival_by_subtype


def sensitivity(
    classifier: Classifier,
    expression: pd.DataFrame,
    clinical: pd.DataFrame,
    *,
    alphas: Sequence[float] = (0.1, 0.5, 1),
    log_penalties: Sequence[float] = (-3, -7),
    standardise: Sequence[bool] = (False, True),
) -> pd.DataFrame:
    """Refit the classifier with other reasonable settings, and repeat the survival analysis.

    Report the whole table. Choosing a row for its result is a multiple test.

    Returns
    -------
    DataFrame
        A row for each setting and ``subtype``: the ``hazard_ratio`` against the first class with
        its 95% interval, ``log_rank_p``, and ``same_label``, the share of samples that keep the
        subtype that ``classifier`` gave them.
    """
    own = classifier.classify(expression)["subtype"]
    tables = []
    for scaled, alpha, log_penalty in product(standardise, alphas, log_penalties):
        refit = classifier.with_settings(alpha, np.exp(log_penalty), scaled).for_genes(expression)
        subtypes = refit.classify(expression)["subtype"]
        outcome = survival_by_subtype(subtypes, clinical)
        ratios = outcome.univariate.rename(columns={"level": "subtype"})
        settings = {"alpha": alpha, "log_penalty": log_penalty, "standardise": scaled}
        tables.append(
            ratios.assign(**settings)[
                [*settings, "subtype", "hazard_ratio", "lower", "upper"]
            ].assign(log_rank_p=outcome.log_rank.p, same_label=subtypes.eq(own).mean())
        )
    return pd.concat(tables, ignore_index=True)
