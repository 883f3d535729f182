"""What `fit` returns: tables by clone, gene and pair, and answers about the future."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.kernels import Integers, realised
from hemaclone.fitness.engine.paths import DRAWS, HORIZONS, Paths
from hemaclone.fitness.population import NEUTRAL, RATES, SPEEDS, Mixture, blocks, quantiles
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import KEY, Series, read_targets
from hemaclone.text import Displayed, counted
from hemaclone.uncertainty import INTERVAL, DoubtfulResultWarning, weighted_interval

_SUMMARY = (0.5, *INTERVAL)
_LEARNED_ODDS, _BORROWED_ODDS = 2, 1  # of growing, at most, before a variant's own reads
_AGE_MARGIN = 5  # years outside the prior's cohort before a result is marked
_DEEPER = 5  # times the prior's depth, at which its false reads may no longer apply
_FURTHEST_BACK = 10  # years before a variant's first visit


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """The posterior of every clone. All intervals are 90%, and fitness is per year.

    Attributes
    ----------
    fdr, pool_size
        The settings behind ``clones``. `at` changes them without a refit.
    doubts
        Reasons not to take the numbers at face value. Usually there are none.
    """

    _paths: Paths
    _posterior: Floats
    _prior_growing: Floats
    _beliefs: Floats
    _p_shared: Floats
    _start: Prior
    fdr: float
    pool_size: float
    doubts: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise ValueError(f"fdr must be between 0 and 1, not {self.fdr}. Write 5% as 0.05.")

    @property
    def _series(self) -> Series:
        return self._paths.series

    def at(self, *, fdr: float | None = None, pool_size: float | None = None) -> Result:
        """Return the same fit at another false discovery rate or pool size."""
        given = {"fdr": fdr, "pool_size": pool_size}
        return replace(self, **{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]

    @cached_property
    def clones(self) -> pd.DataFrame:
        """A row per variant.

        Whether it is ``synonymous``; ``visits``, and the ``age`` and ``vaf`` at the last; the mean
        ``fitness`` at a VAF of 1%, with ``lower`` and ``upper``; the ``growth`` per year that this
        gives at its present size, rivals aside; and a ``note`` where the estimate rests on little.

        ``p_growing`` may owe more to the gene than to the reads. ``q_value``, the lowest false
        discovery rate at which the variant is called, and ``growing`` at ``fdr`` are stricter. They
        need two visits, and start it at odds of at most 2 to 1 whatever its gene, or at even odds
        if the prior is another cohort's.

        For a variant that is more probably growing than not, ``onset`` is the median age at which
        it was one cell, with ``onset_lower`` and ``onset_upper``. Ages before birth count as 0,
        and ``p_before_birth`` is their share: a high one means that the clone once grew faster.
        """
        series = self._series
        table = series.variants[KEY].assign(synonymous=series.synonymous, visits=series.lengths)
        table[["age", "vaf"]] = series.visits[["age", "vaf"]].to_numpy()[series.last]
        table["fitness"] = self._posterior @ RATES
        table[["lower", "upper"]] = quantiles(self._posterior, np.array(INTERVAL))[1]
        sizes = self._paths.sizes[series.last].mean(axis=1, dtype=float)
        table["growth"] = table["fitness"] * realised(sizes, self._start.noise)
        table["p_growing"] = self._posterior[:, NEUTRAL + 1 :].sum(axis=1).clip(max=1)
        most_odds = _BORROWED_ODDS if self._start.genes else _LEARNED_ODDS
        sceptical = _sceptical(table["p_growing"], self._prior_growing, most_odds)
        table["q_value"] = _q_values(sceptical[table["visits"] > 1])
        table["growing"] = table["q_value"] <= self.fdr

        likely = table.index[table["p_growing"] > 0.5]
        onsets = pd.DataFrame(self._paths.onsets(self.pool_size)[likely].T, columns=likely)
        # In NumPy, since pandas would align and clip a column at a time.
        ages = onsets.to_numpy().clip(0, table["age"].to_numpy()[likely])
        ages = pd.DataFrame(ages, columns=likely).quantile(list(_SUMMARY)).T
        table[["onset", "onset_lower", "onset_upper"]] = ages.reindex(table.index).to_numpy()
        table["p_before_birth"] = (onsets < 0).sum() / onsets.count()
        texts = np.array(["one visit, so this is what its gene suggests", *self.cautions])
        applies = np.column_stack([series.lengths == 1, self.cautions])
        return table.assign(note=["; ".join(texts[row]) for row in applies])

    @cached_property
    def cautions(self) -> pd.DataFrame:
        """Whether each reason for caution (columns) applies to each row of ``clones``."""
        series, known, (youngest, oldest) = self._series, self._start.genes, self._start.ages
        last = series.visits.iloc[series.last].reset_index(drop=True)
        deeper = last["depth"] > _DEEPER * (self._start.depth or np.inf)
        unseen = ~series.variants["group"].isin(known) & bool(known)
        outside = ~last["age"].between(youngest - _AGE_MARGIN, oldest + _AGE_MARGIN)
        reads = np.bincount(series.visits["clone"], series.visits["alt_reads"])
        cautions = {
            "never detected, so there may be no clone": reads == 0,
            "X-linked with no sex given, so taken as a woman's": series.variants["copies_assumed"],
            "a gene that the prior's cohort lacks": unseen,
            f"outside the ages of the prior's cohort ({youngest:.0f} to {oldest:.0f})": outside,
            "read far deeper than the prior's cohort, whose false reads are assumed": deeper
            & (last["vaf"] < self._start.noise.artefact_vaf),
            "at or beyond the fastest fitness considered": self._posterior[:, -1] > 0.2,
        }
        return pd.DataFrame(cautions)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per gene, fastest first, with synonymous variants as one more.

        ``fitness`` is the mean over all the gene's variants, neutral ones included, with ``lower``
        and ``upper``. ``median`` is that of the estimates of its ``variants`` here.
        ``share_growing`` is the share that grow, and ``fitness_if_growing`` their median.
        """
        gene_of, names = pd.factorize(self._series.variants["group"])
        mixture = Mixture(self._start.population)
        shares = mixture.shares[:, None]
        means = shares * (mixture.growing @ RATES) + (1 - shares) * (mixture.not_growing @ RATES)
        weights = self._beliefs.reshape(len(names), -1)
        estimates = pd.Series(self._posterior @ RATES).groupby(gene_of)
        table = pd.DataFrame({"gene": names, "variants": estimates.size()})
        table["fitness"] = weights @ means.ravel()
        table[["lower", "upper"]] = [weighted_interval(means.ravel(), row) for row in weights]
        table["median"] = estimates.median()
        table["share_growing"] = self._beliefs.sum(axis=2) @ mixture.shares
        table["fitness_if_growing"] = self._beliefs.sum(axis=1) @ np.exp(SPEEDS)
        return table.sort_values("fitness", ascending=False, ignore_index=True)

    @cached_property
    def shared(self) -> pd.DataFrame:
        """A row per pair of one person's variants, likeliest first.

        ``p_shared`` is the probability that the same cells carry both. ``overlap`` marks pairs
        too large to be in separate cells, of which one at least lies within the other.
        """
        variants, (a, b) = self._series.variants, self._series.pairs
        other = variants.loc[b, ["gene", "variant"]].add_prefix("other_").reset_index(drop=True)
        table = variants.loc[a, KEY].reset_index(drop=True).join(other)
        table = table.assign(p_shared=self._p_shared, overlap=self._paths.competition.nested)
        return table.sort_values("p_shared", ascending=False, kind="stable", ignore_index=True)

    @property
    def visits(self) -> pd.DataFrame:
        """The readings that were fitted: a row per variant and age."""
        visits = self._series.visits.join(self._series.variants[KEY], on="clone")
        return visits[[*KEY, "age", "vaf", "depth", "alt_reads"]]

    @property
    def set_aside(self) -> pd.DataFrame:
        """The variants that were left out, wholly or at some visit, with the ``reason``."""
        return self._series.set_aside

    @cached_property
    def prior(self) -> Prior:
        """All that is known after this fit, to `Prior.save` or to pass to a later `fit`."""
        return self._start.updated(self._series.variants["group"].unique(), self._beliefs)

    def forecast(self, targets: io.Source, *, depth: float | None = None) -> pd.DataFrame:
        """Predict the VAF that a test would report, from 10 years before the first visit onwards.

        Parameters
        ----------
        targets
            ``person``, ``gene``, ``variant`` and ``age``, and perhaps the ``depth`` of the test.
        depth
            For targets that state none; by default, that of the variant's last visit. Infinity
            gives the true VAF, with no noise from the test.

        Returns
        -------
        The targets in their order, with the median ``vaf``, ``lower`` and ``upper``. These are
        missing, with a warning, for an earlier age or a variant that was set aside. Each variant is
        forecast by itself: one may lie within another, so their cells can add up to over 100%.
        """
        asked = read_targets(targets)
        summaries = [np.quantile(draws, _SUMMARY, axis=1).T for draws in self._draws(asked, depth)]
        vaf, lower, upper = np.concatenate(summaries).T
        return asked[[*KEY, "age"]].assign(vaf=vaf, lower=lower, upper=upper)

    def forecast_draws(self, targets: io.Source, *, depth: float | None = None) -> Floats:
        """Return the draws behind `forecast`, with a row per target."""
        return np.concatenate(list(self._draws(read_targets(targets), depth)))

    def _draws(self, asked: pd.DataFrame, depth: float | None) -> Iterator[Floats]:
        clones, series = self._locate(asked), self._series
        usual = series.visits["depth"].to_numpy()[series.last[clones]] if depth is None else depth
        ages, depths = asked["age"].to_numpy(), np.where(asked["depth"] > 0, asked["depth"], usual)
        if not (depths >= 1).all():
            raise ValueError(f"depth must be at least 1 read, not {depths.min():g}.")
        for part in blocks(len(asked)):
            draws = np.full((len(clones[part]), DRAWS), np.nan)
            found = clones[part] >= 0
            rows = np.arange(len(asked))[part][found]
            draws[found] = self._paths.measured_at(clones[rows], ages[rows], depths[rows])
            yield draws

    def _locate(self, asked: pd.DataFrame) -> Integers:
        """Return each target's clone, or -1 with a warning where there can be no forecast."""
        keys = pd.MultiIndex.from_frame(asked[KEY])
        clones = pd.MultiIndex.from_frame(self._series.variants[KEY]).get_indexer(keys)
        left_out = (clones < 0) & keys.isin(pd.MultiIndex.from_frame(self.set_aside[KEY]))
        if (unknown := np.flatnonzero((clones < 0) & ~left_out)).size:
            person, gene, variant = keys[unknown[0]]
            raise io.InputError(
                f"Target {unknown[0] + 1} ({gene} {variant} in person {person!r}) is not among "
                f"the fitted variants ({len(unknown)} such in all). Name them as in result.clones."
            )
        first_ages = self._series.age[self._series.first[:-1]][clones]
        early = ~left_out & (asked["age"].to_numpy() < first_ages - _FURTHEST_BACK)
        unread = (
            f" over {_FURTHEST_BACK} years before the first visit, of which the reads say nothing. "
            "See the ages at onset."
        )
        for rows, why in ((left_out, "; see result.set_aside."), (early, unread)):
            if rows.any():
                message = f"No forecast for {counted(rows.sum(), 'target')}{why}"
                warnings.warn(message, DoubtfulResultWarning, stacklevel=4)
        return np.where(early, -1, clones)

    def _variants_of(self, person: str | None) -> pd.DataFrame:
        table = self._series.variants[KEY]
        if person is None:
            return table.copy()
        if not (table["person"].eq(person).any() or self.set_aside["person"].eq(person).any()):
            raise ValueError(f"Nobody is named {person!r}. Name them as in result.clones.")
        return table[table["person"] == person].copy()

    def time_to(
        self, vaf: float = 0.1, *, within: float = 10, person: str | None = None
    ) -> pd.DataFrame:
        """Estimate the years from each variant's last visit until its true VAF reaches ``vaf``.

        Naming a ``person`` gives only their rows, which is quicker.

        Returns
        -------
        By variant, the median ``years`` with ``lower`` and ``upper``, which are 0 if it is there
        already and infinite beyond 40 years, and the ``probability`` of ``within`` years.
        """
        if not (0 < vaf < 1 and 0 <= within <= HORIZONS[-1]):
            raise ValueError("vaf must be a fraction from 0 to 1, and within at most 40 years.")
        table = self._variants_of(person)
        draws = [self._paths.years_to(clone, vaf) for clone in table.index]
        years = np.array(draws) if draws else np.empty((0, 1))
        table[["years", "lower", "upper"]] = np.quantile(years, _SUMMARY, 1, method="nearest").T
        return table.assign(probability=(years <= within).mean(axis=1))

    def follow_up(
        self, depth: float = 1000, *, power: float = 0.8, person: str | None = None
    ) -> pd.DataFrame:
        """Find how long to wait for a repeat test that would show each variant's growth.

        Naming a ``person`` gives only their rows, which is quicker.

        Returns
        -------
        By variant, the ``years`` after which two tests at this depth would differ at the 5% level
        (one-sided) with this power, if the variant is growing and follows its median forecast;
        infinite beyond 40 years.
        """
        if not (depth >= 1 and 0.05 < power < 1):
            raise ValueError("depth must be at least 1 read, and power from 0.05 to below 1.")
        table = self._variants_of(person)
        years = [self._paths.years_to_measure(clone, depth, power) for clone in table.index]
        return table.assign(years=years, p_growing=self.clones["p_growing"][table.index])

    def __repr__(self) -> str:
        clones = self.clones
        found = f"{clones['growing'].sum():,} growing at a false discovery rate of {self.fdr:.0%}"
        if (once := clones["visits"] == 1).all():
            found = (
                "growth cannot be told, since no variant was measured at two ages. If people were "
                "sampled more than once, check that all of a person's rows have the same id"
            )
        elif once.any():
            found += f", and {once.sum():,} with one visit, from which growth cannot be told"
        sentences = [
            f"{counted(len(clones), 'variant')} in {clones['person'].nunique():,} "
            f"{'person' if clones['person'].nunique() == 1 else 'people'}: {found}.",
            f"Noise and gene priors from {self._start.cohort}.",
        ]
        if len(self.set_aside):
            sentences.append(f"{counted(len(self.set_aside), 'variant')} set aside.")
        return " ".join([*sentences, *self.doubts])


def _sceptical(p_growing: pd.Series, prior: Floats, most_odds: float) -> pd.Series:
    """P(growing) had the variant started at no better odds than these.

    Slow growth is hard to tell from none, so a gene's share of growing variants is poorly known.
    A call that leant on it would not hold its false discovery rate.
    """
    growing = p_growing * np.minimum(most_odds * (1 - prior) / prior, 1)
    return growing / (growing + 1 - p_growing)


def _q_values(p_growing: pd.Series) -> pd.Series:
    """The expected share of false calls among the variants at least as probable as each."""
    false = (1 - p_growing).sort_values()
    return false.expanding().mean().groupby(false).transform("max")
