"""The paper's estimate of fitness: a joint least-squares fit of each person's clones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax, stdtrit

from hemaclone import io, parallel
from hemaclone.birth_death import Floats
from hemaclone.fitness.paper import least_squares_kernel as kernel
from hemaclone.fitness.series import KEY, SYNONYMOUS, Series, arrange
from hemaclone.text import Displayed, counted, listed, quoted
from hemaclone.uncertainty import INTERVAL

MAX_CLONES = 50
"""Per person. Time grows with about the fourth power of this."""
_FEWEST_VISITS = 3
_RANDOM_STARTS = 12
_COMMON_STARTS = (0.05, 0.15, 0.4, 1.0)
_ESTIMATES = ["fitness", "standard_error", "log_size", "shrinks_at", "correlation", "rss"]


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Displayed):
    """What `fit_least_squares` returns.

    Attributes
    ----------
    clones
        A row per variant that the filter kept. ``fitness`` is per year, with a ``standard_error``
        and a 90% interval (``lower``, ``upper``) that allow for scatter about the curve but not
        for drift. ``at_bound`` marks a fit that the paper's bounds hold back. They ask a clone to
        have grown from one cell since birth, so even a steady one gets about 0.05 a year.

        ``log_size`` is the log of the clone's cells over wild-type cells at ``first_age``; the
        origin and the pool size cannot be told apart, so neither is given. ``shrinks_at`` is the
        age at which the fitted VAF peaks, infinite for a person's fittest clone. ``correlation``
        is between fitted and observed VAFs. ``excluded`` is empty, or the reason why the paper
        would not report this fitness.
    people
        By person: the ``clones`` fitted, their ``readings``, the residual sum of squares ``rss``,
        and ``excluded``.
    visits
        The readings that were fitted, with ``vaf`` and ``fitted``.
    """

    clones: pd.DataFrame
    people: pd.DataFrame
    visits: pd.DataFrame

    def curves(self, person: str, ages: Iterable[float] | None = None) -> pd.DataFrame:
        """Return a person's fitted ``vaf`` by variant and ``age``, by default around the visits."""
        clones = self.clones[
            (self.clones["person"] == str(person)) & self.clones["fitness"].notna()
        ]
        if clones.empty:
            raise ValueError(f"No clone was fitted in person {quoted(person)}; see .people.")
        if ages is None:
            seen = self.visits["age"][self.visits["person"] == str(person)]
            ages = np.linspace(max(seen.min() - 3, 0), seen.max() + 3, 200)
        grid = np.fromiter(ages, float)
        fitness, size, first_age, copies = (
            clones[["fitness", "log_size", "first_age", "copies"]].to_numpy().T
        )
        vaf = _shares(fitness, size, grid[:, None] - first_age) / copies
        table = clones.loc[clones.index.repeat(len(grid)), KEY].reset_index(drop=True)
        return table.assign(age=np.tile(grid, len(clones)), vaf=vaf.T.ravel())

    def __repr__(self) -> str:
        reasons = self.clones["excluded"].value_counts()
        left_out = "; ".join(f"{why}, {count:,}" for why, count in reasons.items() if why)
        return (
            f"Least-squares fit of {counted(self.clones['fitness'].count(), 'clone')} in "
            f"{len(self.people):,} {'person' if len(self.people) == 1 else 'people'}, of which "
            f"{reasons.get('', 0):,} pass the paper's rules."
        ) + (f" Excluded: {left_out}." if left_out else "")


def fit_least_squares(
    variants: io.Source | Series,
    *,
    keep: pd.DataFrame | None = None,
    treated: Iterable[str] = (),
    rng: parallel.Seed = 0,
    threads: int | None = None,
) -> LeastSquares:
    """Fit exponentially growing clones that share each person's pool of stem cells.

    The bounds are the paper's: a fitness of 0 to 1.3, an origin between birth and the first visit,
    and 500 to 200,000 wild-type cells. Non-synonymous variants with three visits are fitted. Unlike
    the paper, an X-linked variant in a man counts as the cell's only copy.

    The paper's three rules then fill ``excluded``: a person whose residual exceeds the standard
    deviation of the residuals over people, a clone whose fit is not positively correlated with its
    VAFs, and a treated person. The first suits a large cohort with a few bad fits. Where residuals
    are alike, it excludes most people.

    Parameters
    ----------
    keep
        The table from `threshold_filter` or `dif_filter`. By default every variant is kept.
    treated
        People who had treatment that could affect their clones.
    rng
        Draws some of the starting points.

    Examples
    --------
    >>> calls = pd.DataFrame({"gene": "JAK2", "age": [70, 73, 76], "vaf": [0.01, 0.02, 0.04]})
    >>> round(fit_least_squares(calls).clones["fitness"].item(), 2)
    0.24
    """
    series = arrange(variants)
    treated = _known_people(series, treated)
    vaf, visits = series.visits["vaf"].to_numpy(), series.lengths
    share = np.add.reduceat(vaf, series.first[:-1]) / visits * series.copies
    first_age = series.age[series.first[:-1]]
    unfit = {
        SYNONYMOUS: series.synonymous,
        "fewer than three visits": visits < _FEWEST_VISITS,
        "in every cell on average": share >= 1,
        "first seen at birth": first_age <= 0,
    }
    kept = _kept(series, keep)
    chosen = np.flatnonzero(kept & ~np.any(list(unfit.values()), axis=0))
    if not len(chosen):
        raise io.InputError(
            f"Of {counted(kept.sum(), 'variant')} kept, none is non-synonymous with three visits, "
            "as least squares needs. Loosen the filter, or use fitness.fit, which takes fewer."
        )
    owner, names = pd.factorize(series.variants["person"].to_numpy()[chosen])
    counts = np.bincount(owner)
    if counts.max() > MAX_CLONES:
        raise io.InputError(
            f"Person {quoted(names[counts.argmax()])} has {counts.max()} variants to fit jointly, "
            f"and the limit is {MAX_CLONES}. Pass a stricter filter as keep, or use fitness.fit."
        )
    people = [readings(series, clones) for clones in np.split(chosen, counts.cumsum()[:-1])]
    points = parallel.run_seeded(fit_person, people, rng=rng, threads=threads)
    estimates, at_bound, fitted = zip(*map(_describe, people, points, strict=True), strict=True)

    columns = np.full((len(visits), len(_ESTIMATES)), np.nan)
    columns[chosen] = np.concatenate(estimates)
    fitness, error, log_size, shrinks_at, correlation, clone_rss = columns.T
    margin = error * stdtrit(visits - 2, INTERVAL[1])
    rss = np.bincount(owner, clone_rss[chosen])
    person_reason = _first_reason(
        {
            "treated": pd.Index(names).isin(treated),
            "large residual": rss > (rss.std(ddof=1) if len(rss) > 1 else np.inf),
        }
    )
    reason = _first_reason({**unfit, "fit not correlated with VAFs": ~(correlation > 0)})
    reason[chosen] = np.where(person_reason[owner] == "", reason[chosen], person_reason[owner])
    bounded = np.zeros(len(visits), bool)
    bounded[chosen] = np.concatenate(at_bound)
    clones = series.variants[KEY].assign(
        fitness=fitness,
        standard_error=error,
        lower=np.maximum(fitness - margin, 0),
        upper=np.minimum(fitness + margin, kernel.MAX_FITNESS),
        at_bound=bounded,
        visits=visits,
        first_age=first_age,
        log_size=log_size,
        copies=series.variants["copies"],
        shrinks_at=shrinks_at,
        correlation=correlation,
        excluded=reason,
    )
    totals = {"clones": counts, "readings": np.bincount(owner, visits[chosen]).astype(int)}
    used = series.visits[series.visits["clone"].isin(chosen)].join(series.variants[KEY], on="clone")
    return LeastSquares(
        clones[kept].reset_index(drop=True),
        pd.DataFrame({"person": names, **totals, "rss": rss, "excluded": person_reason}),
        used[[*KEY, "age", "vaf"]].assign(fitted=np.concatenate(fitted)).reset_index(drop=True),
    )


def readings(series: Series, clones: np.ndarray) -> kernel.Person:
    """Lay out some of one person's variants for the kernel."""
    rows = np.concatenate(
        list(map(np.arange, series.first[clones], series.first[clones + 1], strict=True))
    )
    ages, visit = np.unique(series.age[rows], return_inverse=True)
    vaf = np.full((len(ages), len(clones)), np.nan)
    column = np.searchsorted(clones, series.visits["clone"].to_numpy()[rows])
    vaf[visit, column] = series.visits["vaf"].to_numpy()[rows]
    copies = series.copies[clones]
    return kernel.Person(ages.astype(float), vaf, series.age[series.first[clones]] * 1.0, copies)


def fit_person(person: kernel.Person, generator: np.random.Generator) -> Floats:
    """Return the kernel's best point for one person."""
    clones = len(person.copies)
    drawn = kernel.MAX_FITNESS * generator.random((_RANDOM_STARTS, clones)) ** 2
    return kernel.search(person, np.vstack([np.outer(_COMMON_STARTS, np.ones(clones)), drawn]))[0]


def _shares(fitness: Floats, log_size: Floats, years: Floats) -> Floats:
    log_cells = np.column_stack([log_size + fitness * years, np.zeros(len(years))])
    return softmax(log_cells, axis=1)[:, :-1]


def _describe(person: kernel.Person, point: Floats) -> tuple[Floats, np.ndarray, Floats]:
    """Return a row of `_ESTIMATES` per clone, which are at a bound, and the fitted VAFs."""
    fitness, log_size = point[:-1:2], point[1::2]
    years = person.ages[:, None] - person.first_age
    shares = _shares(fitness, log_size, years)
    clone, visit = np.nonzero(~np.isnan(person.vaf.T))
    fitted, observed = shares[visit, clone] / person.copies[clone], person.vaf[visit, clone]
    rss = np.bincount(clone, (fitted - observed) ** 2)

    by_size = fitted[:, None] * (np.eye(len(fitness))[clone] - shares[visit])
    jacobian = np.hstack([by_size * years[visit], by_size])
    error = _standard_errors(jacobian, fitted * (1 - fitted), clone, rss)[: len(fitness)]

    x, y = (v - (np.bincount(clone, v) / np.bincount(clone))[clone] for v in (fitted, observed))
    spread = np.sqrt(np.bincount(clone, x * x) * np.bincount(clone, y * y))
    correlation = np.bincount(clone, x * y) / np.where(spread > 1e-18, spread, np.nan)

    cells = log_size + point[-1]
    slack = np.min([cells, fitness * person.first_age - cells, kernel.MAX_FITNESS - fitness], 0)
    peaks = kernel.peaks(point, person.first_age)
    return (
        np.column_stack([fitness, error, log_size, peaks, correlation, rss]),
        slack < 1e-7,
        fitted,
    )


def _standard_errors(jacobian: Floats, shape: Floats, clone: np.ndarray, rss: np.ndarray) -> Floats:
    """Sandwich errors, for noise with the shape of read sampling and each clone's own scale."""
    norms = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-100)
    unit = jacobian / norms
    influence = np.linalg.solve(unit.T @ unit + 1e-12 * np.eye(len(norms)), unit.T)
    expected = np.bincount(clone, (np.eye(len(shape)) - unit @ influence) ** 2 @ shape)
    return np.sqrt(influence**2 @ (shape * (rss / expected)[clone])) / norms


def _first_reason(rules: dict[str, np.ndarray]) -> np.ndarray:
    return np.select(list(rules.values()), list(rules), "").astype(object)


def _kept(series: Series, keep: pd.DataFrame | None) -> np.ndarray:
    if keep is None:
        return np.ones(len(series.variants), bool)
    if not isinstance(keep, pd.DataFrame) or not {*KEY, "kept"} <= set(keep.columns):
        raise ValueError("keep must be a filter's table, with person, gene, variant and kept.")
    wanted = set(zip(*(keep[name][keep["kept"]] for name in KEY), strict=True))
    keys = list(zip(*(series.variants[name] for name in KEY), strict=True))
    # A filter may have seen more variants than these, or fewer. To have seen both is a mismatch.
    strays = wanted - {*keys, *series.set_aside[KEY].itertuples(index=False, name=None)}
    if strays and not set(keys) <= set(keep[KEY].itertuples(index=False, name=None)):
        person, gene, variant = min(strays, key=str)
        raise io.InputError(
            f"keep names {gene} {variant} in person {person!r}, which is not in the table, and "
            "says nothing of others that are. Give a filter's result for this same table."
        )
    return np.array([key in wanted for key in keys])


def _known_people(series: Series, treated: Iterable[str]) -> list[str]:
    names = [treated] if isinstance(treated, str) else [str(name) for name in treated]
    if unknown := sorted(set(names) - {*series.variants["person"], *series.set_aside["person"]}):
        raise io.InputError(
            f"treated names {listed([quoted(name) for name in unknown])}, who cannot be found in "
            "the table. Spell people as in its person column."
        )
    return names
