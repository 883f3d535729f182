"""How many clusters? By the paper's AIC, and by the fit to patients who were left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtri

from hemaclone import io, parallel, stats
from hemaclone.subgroups.engine.coding import Cuts
from hemaclone.subgroups.engine.problem import prepare
from hemaclone.subgroups.fitting import fit
from hemaclone.text import Displayed


@dataclass(frozen=True, eq=False)
class ClusterChoice(Displayed):
    """Two criteria for the number of clusters.

    Attributes
    ----------
    curve
        By ``n_clusters``: ``aic``, which is missing where a cluster stayed empty; ``held_out``, the
        mean log-likelihood of a patient left out of the fit; and ``gain``, its difference from the
        best, with a 90% interval (``lower``, ``upper``). The interval allows for the sampling of
        the held-out patients, but not of the fits.
    """

    curve: pd.DataFrame

    @property
    def by_aic(self) -> int | None:
        """The number with the lowest AIC, or None if every fit left a cluster empty."""
        aic = self.curve["aic"].dropna()
        return None if aic.empty else int(aic.idxmin())

    @property
    def by_held_out(self) -> int:
        """The fewest clusters that are not clearly worse than the best on held-out patients."""
        return int((self.curve["upper"] >= 0).idxmax())

    def __repr__(self) -> str:
        text = f"Held-out likelihood chooses K = {self.by_held_out}"
        text += "." if self.by_aic is None else f", and the AIC with no edges K = {self.by_aic}."
        if (most := self.curve.index.max()) in (self.by_held_out, self.by_aic):
            text += f" No more than {most} were tried, and more may be better."
        return text

    def _shown(self) -> list[str | pd.DataFrame]:
        return [repr(self), self.curve]


def choose_clusters(
    table: io.Source,
    n_clusters: Iterable[int] = range(1, 13),
    *,
    covariates: Iterable[str] = (),
    folds: int = 3,
    chi: float = 0.5,
    cuts: Cuts | None = None,
    restarts: int = 1,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **options: Any,
) -> ClusterChoice:
    """Compare numbers of clusters by cross-validation, and by the AIC of Bayer et al.

    The paper's AIC is that of a mixture with no edges on all columns, covariates included. Such a
    mixture can explain an association only by adding clusters, so it tends to choose too many.
    The held-out likelihood is that of the networks themselves.

    Parameters
    ----------
    n_clusters
        The numbers to try.
    folds
        Each patient is left out of one of this many fits. Cuts come from the whole table.
    restarts
        For each of those fits.
    **options
        ``edge_penalty``, ``favoured_edges`` and ``forbidden_edges``, which like the rest are as for
        `fit`.
    """
    coded = prepare(table, covariates=covariates, cuts=cuts)
    codes, tried = coded.table, sorted(set(n_clusters))
    if not 2 <= folds <= len(codes):
        raise ValueError(f"folds must be from 2 to the number of patients, not {folds}.")
    if not tried:
        raise ValueError("n_clusters is empty. Give the numbers to try, such as range(1, 13).")
    rng = np.random.default_rng(rng)
    fold_of = stats.folds(rng.permutation(len(codes)), folds)
    shared: dict[str, Any] = {"chi": chi, "cuts": coded.cuts, "threads": 1}

    def aic(k: int, stream: np.random.Generator) -> float:
        mixture = fit(codes, k, edge_penalty=np.inf, rng=stream, **shared)
        parameters = k * sum(len(variable.levels) - 1 for variable in coded.variables) + k - 1
        is_full = mixture.labels.nunique() == k
        return 2 * (parameters - mixture.log_likelihood) if is_full else np.nan

    def held_out(k: int, fold: int, stream: np.random.Generator) -> np.ndarray:
        settings = {"covariates": coded.covariates, "restarts": restarts, **shared, **options}
        mixture = fit(codes[fold_of != fold], k, rng=stream, **settings)
        joint = mixture.log_probabilities(codes[fold_of == fold]) + np.log(mixture.weights)
        return logsumexp(joint, axis=1)

    def score(task: tuple[int, int | None], stream: np.random.Generator) -> Any:
        k, fold = task
        return aic(k, stream) if fold is None else held_out(k, fold, stream)

    # The largest first: they take longest, and are the ones that a small table refuses.
    tasks = [(k, fold) for k in reversed(tried) for fold in (*range(folds), None)]
    results = parallel.run_seeded(score, tasks, rng=rng, threads=threads, progress=progress)
    found = dict(zip(tasks, results, strict=True))
    patients = pd.DataFrame({k: np.concatenate([found[k, f] for f in range(folds)]) for k in tried})
    gains = patients.sub(patients[patients.mean().idxmax()], axis=0)
    margin = ndtri(0.95) * gains.sem()
    curve = {
        "aic": {k: found[k, None] for k in tried},
        "held_out": patients.mean(),
        "gain": gains.mean(),
        "lower": gains.mean() - margin,
        "upper": gains.mean() + margin,
    }
    return ClusterChoice(pd.DataFrame(curve).rename_axis("n_clusters"))
