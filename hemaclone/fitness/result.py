"""What `fit` returns: tables by variant, gene, pair and clone, and answers about the future."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.family import DRAWS, HORIZONS, RELATIONS, TEMPERING, Family
from hemaclone.fitness.engine.model import Integers
from hemaclone.fitness.engine.readings import MOST_TOGETHER
from hemaclone.fitness.population import NEUTRAL, SPEEDS, Mixture
from hemaclone.fitness.prior import Prior, breadth
from hemaclone.fitness.series import KEY, Series, read_targets
from hemaclone.fitness.trees import SUMMARY, Tree
from hemaclone.text import Displayed, counted
from hemaclone.uncertainty import DoubtfulResultWarning, weighted_interval

DECIDED = 0.9
"""The probability from which a relation or a trend is named."""

_LEARNED_ODDS, _BORROWED_ODDS = 2, 1  # of growing, at most, before a variant's own reads
_AGE_MARGIN = 5  # years outside the prior's cohort before a result is marked
_FURTHEST_BACK = 10  # years before a person's first visit
_UNEXPLAINED = "its readings fit no steady course, so check the samples and any treatment"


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

    _series: Series
    _families: tuple[tuple[Integers, Family], ...]
    _priors: Floats
    _beliefs: Floats
    _start: Prior
    fdr: float
    pool_size: float
    doubts: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise ValueError(f"fdr must be between 0 and 1, not {self.fdr}. Write 5% as 0.05.")

    def _by_variant(self, of: Callable[[Family], np.ndarray]) -> np.ndarray:
        """Gather an array from every family, with its first axis, of clones, as one of variants."""
        parts = [of(family)[1 : len(rows) + 1] for rows, family in self._families]
        return np.concatenate(parts)[np.concatenate([rows for rows, _ in self._families]).argsort()]

    @cached_property
    def _homes(self) -> np.ndarray:
        """Each variant's family, and its clone there."""
        homes = np.empty((len(self._series.variants), 2), np.int64)
        for index, (rows, _) in enumerate(self._families):
            homes[rows, 0], homes[rows, 1] = index, np.arange(len(rows)) + 1
        return homes

    @cached_property
    def _is_unexplained(self) -> np.ndarray:
        return self._by_variant(lambda family: family.is_unexplained)

    def at(self, *, fdr: float | None = None, pool_size: float | None = None) -> Result:
        """Return the same fit at another false discovery rate or pool size."""
        given = {"fdr": fdr, "pool_size": pool_size}
        return replace(self, **{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]

    @cached_property
    def clones(self) -> pd.DataFrame:
        """A row per variant.

        Whether it is ``synonymous``; the ``visits`` that tested for it, and the ``age`` and ``vaf``
        at the last; over those visits, the median ``fitness`` at a VAF of 1% of the cells that
        carry it, with ``lower`` and ``upper``; the ``growth`` per year that this gives at their
        present size, rivals aside; and a ``note`` where the estimate rests on little.

        ``p_growing`` is the probability of a fitness above 0.02, or that its cells have doubled. So
        that it rests on the reads, it starts at odds of at most 2 to 1 whatever the gene, or at
        even odds if the prior is another cohort's. ``q_value`` is the lowest false discovery rate
        at which the variant is called ``growing``. ``trend`` is "growing" if it is so called at
        ``fdr``, "shrinking" if its cells have probably fallen, "unexplained" if no course of the
        model fits, and else "unclear". An unexplained variant has no estimates and no forecast.

        For a variant that is more probably growing than not, ``onset`` is the median age at which
        it was one cell, with ``onset_lower`` and ``onset_upper``. Ages before birth count as 0,
        and ``p_before_birth`` is their share: a high one means that the clone once grew faster.
        """
        series, fitness = self._series, self._by_variant(lambda family: family.fitness.T)
        table = series.variants[KEY].assign(synonymous=series.synonymous).join(self._tested)
        table[["fitness", "lower", "upper"]] = np.quantile(fitness, SUMMARY, axis=1).T
        table["growth"] = self._by_variant(lambda family: np.median(family.growth, axis=0))
        most_odds = _BORROWED_ODDS if self._start.genes else _LEARNED_ODDS
        before = self._priors[:, NEUTRAL + 1 :].sum(axis=1)
        table["p_growing"] = _sceptical(
            self._by_variant(lambda family: family.p_growing), before, most_odds
        )
        table.loc[self._is_unexplained, "fitness":"p_growing"] = np.nan

        is_shrinking, is_told = self._is_shrinking, table["visits"] > 1
        may_grow = is_told & ~is_shrinking & (table["vaf"] > 0)
        table["q_value"] = _q_values(table["p_growing"][may_grow].dropna())
        table["growing"] = table["q_value"] <= self.fdr
        trends = {"unexplained": self._is_unexplained, "shrinking": is_shrinking}
        trends["growing"] = table["growing"].to_numpy()
        table["trend"] = np.select([*trends.values()], [*trends], "unclear").astype(object)

        likely = table.index[(table["p_growing"] > 0.5) & may_grow]
        onsets = self._by_variant(lambda family: family.onsets(self.pool_size).T)[likely]
        ages = pd.DataFrame(onsets.T.clip(0, table["age"].to_numpy()[likely]), columns=likely)
        summary = ages.quantile(list(SUMMARY)).T.reindex(table.index)
        table[["onset", "onset_lower", "onset_upper"]] = summary.to_numpy()
        table["p_before_birth"] = (ages == 0).sum() / ages.count()
        texts = np.array(["one visit, so this is what its gene suggests", *self.cautions])
        applies = np.column_stack([~is_told, self.cautions])
        return table.assign(note=["; ".join(texts[row]) for row in applies])

    @cached_property
    def _tested(self) -> pd.DataFrame:
        def describe(family: Family) -> Floats:
            ages, alt, depth = family.readings[:3]
            clones, last = (
                np.arange(len(depth)),
                len(ages) - 1 - (depth[:, ::-1] > 0).argmax(axis=1),
            )
            vafs = alt[clones, last] / np.maximum(depth[clones, last], 1)
            return np.column_stack([(depth > 0).sum(axis=1), ages[last], vafs])

        table = pd.DataFrame(self._by_variant(describe), columns=["visits", "age", "vaf"])
        return table.astype({"visits": int})

    @cached_property
    def _is_shrinking(self) -> np.ndarray:
        """Whether each variant's cells have probably halved, or are past their peak and falling."""

        def p_fallen(family: Family) -> Floats:
            shares, last = family.shares, family.shares[:, :, -1]
            is_falling = (last < 0.9 * shares.max(axis=2)) & (last < shares[:, :, -2:][:, :, 0])
            return (is_falling | (last < shares[:, :, 0] / 2)).mean(axis=0)

        return self._by_variant(p_fallen) >= DECIDED

    @cached_property
    def cautions(self) -> pd.DataFrame:
        """Whether each reason for caution (columns) applies to each row of ``clones``."""
        series, known, (youngest, oldest) = self._series, self._start.genes, self._start.ages
        unseen = ~series.variants["group"].isin(known) & bool(known)
        outside = ~self._tested["age"].between(youngest - _AGE_MARGIN, oldest + _AGE_MARGIN)
        reads = np.bincount(series.visits["clone"], series.visits["alt_reads"])
        is_fit = self._by_variant(lambda family: family.p_growing > 0.5)
        has_kin = series.variants["person"].duplicated(keep=False)
        is_alone = np.bincount(self._homes[:, 0])[self._homes[:, 0]] == 1
        cautions = {
            _UNEXPLAINED: self._is_unexplained,
            "fitter than normal cells, but losing ground to another clone": self._is_shrinking
            & is_fit
            & has_kin,
            "above a VAF of 0.5, so some cells have a second copy": self._by_variant(
                lambda family: family.readings.second > 0
            ),
            "never detected, so there may be no clone": reads == 0,
            "X-linked with no sex given, so taken as a woman's": series.variants["copies_assumed"],
            "a gene that the prior's cohort lacks": unseen,
            f"outside the ages of the prior's cohort ({youngest:.0f} to {oldest:.0f})": outside,
            f"not among its person's {MOST_TOGETHER} largest, so fitted alone": has_kin & is_alone,
        }
        return pd.DataFrame(cautions)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per gene, fastest first, with synonymous variants as one more.

        ``fitness`` is the mean gain from all the gene's variants, neutral ones included, with
        ``lower`` and ``upper``. ``median`` is that of the estimates of its ``variants`` here.
        ``share_growing`` is the share that grow, and ``fitness_if_growing`` their median.
        ``mostly_prior`` marks a gene of which this table has not halved the uncertainty.
        """
        gene_of, names = pd.factorize(self._series.variants["group"])
        mixture = Mixture(self._start.population)
        means = mixture.means
        weights = self._beliefs.reshape(len(names), -1)
        estimates = self.clones["fitness"].groupby(gene_of)
        table = pd.DataFrame({"gene": names, "variants": estimates.size()})
        table["fitness"] = weights @ means.ravel()
        table[["lower", "upper"]] = [weighted_interval(means.ravel(), row) for row in weights]
        table["median"] = estimates.median()
        table["share_growing"] = self._beliefs.sum(axis=2) @ mixture.shares
        table["fitness_if_growing"] = self._beliefs.sum(axis=1) @ np.exp(SPEEDS)
        before = softmax(self._start.log_beliefs(names), axis=(1, 2))
        table["mostly_prior"] = breadth(self._beliefs) > breadth(before) / 2
        return table.sort_values("fitness", ascending=False, ignore_index=True)

    @cached_property
    def relations(self) -> pd.DataFrame:
        """A row per pair of one person's variants, with the probability of each way they may lie.

        One clone carries both (``p_same``), the first's clone lies within the other's
        (``p_inside``) or around it (``p_around``), or they are in separate cells (``p_apart``).
        ``relation`` names the one that reaches 90%, and is otherwise "undecided".
        """
        rows = self._series.variants[["person"]].reset_index()
        pairs = rows.merge(rows, on="person")[["index_x", "index_y"]].to_numpy()
        a, b = pairs[pairs[:, 0] < pairs[:, 1]].T
        chances = np.full((len(a), len(RELATIONS)), np.nan)
        for pair, (home, clone, other_home, other) in enumerate(
            np.hstack([self._homes[a], self._homes[b]])
        ):
            if home == other_home:
                chances[pair] = self._families[home][1].p_relations[clone, other]
        names = self._series.variants[KEY]
        other = names.loc[b, ["gene", "variant"]].add_prefix("other_").reset_index(drop=True)
        table = names.loc[a].reset_index(drop=True).join(other)
        table[[f"p_{name}" for name in RELATIONS]] = chances
        named = np.select([*(chances >= DECIDED).T], RELATIONS, "undecided")
        return table.assign(relation=named.astype(object))

    @property
    def shared(self) -> pd.DataFrame:
        """The pairs of `relations`, those likeliest to be one clone first.

        ``p_shared`` is the share of draws in which they are, and ``overlap`` marks pairs that
        surely share some cells.
        """
        drawn = self.relations.filter(like="p_") ** (1 / TEMPERING)
        table = self.relations.iloc[:, :5].assign(
            p_shared=drawn["p_same"] / drawn.sum(axis=1), overlap=drawn["p_apart"] == 0
        )
        return table.sort_values("p_shared", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def trees(self) -> pd.DataFrame:
        """Everyone's `tree`, in one table."""
        return self._trees(self._series.variants["person"].unique())

    def tree(self, person: str) -> pd.DataFrame:
        """Return a row per clone in a person's likeliest tree, each parent before its children.

        A ``clone`` arose in its ``parent`` (0 is the normal cells) with these new ``variants``, a
        placement whose probability is ``p_parent``. ``cells`` is the share of all cells that are in
        it or inside it at the last visit. Given that placement, there are the median and interval
        of its own ``fitness``, of the ``gain`` over its parent's, and of its age at ``onset`` if it
        is clearly growing.
        """
        return self._trees([person])

    def history(self, person: str, *, years: float = 10) -> pd.DataFrame:
        """Follow the clones of `tree` from their onsets until some years after the last visit.

        Returns
        -------
        For each ``clone`` and ``age``, the median share of ``cells`` that are in it or inside it.
        It ends at the last visit if any of the person's variants is unexplained.
        """
        if not 0 <= years <= HORIZONS[-1]:
            raise ValueError(f"years must be from 0 to {HORIZONS[-1]:.0f}, not {years}.")
        return self._tree_of(person).history(years)

    def _trees(self, people: Iterable[str]) -> pd.DataFrame:
        rows = [{"person": p, **row} for p in people for row in self._tree_of(p).rows()]
        return pd.DataFrame(rows)

    @cached_property
    def _main_families(self) -> dict[str, tuple[Integers, Family]]:
        people = self._series.variants["person"].to_numpy()
        return {people[rows[0]]: (rows, family) for rows, family in reversed(self._families)}

    def _tree_of(self, person: str) -> Tree:
        if person not in self._main_families:
            raise ValueError(f"No person {person!r} was fitted. Name one as in result.clones.")
        (rows, family), names = self._main_families[person], self._series.names
        return Tree(family, names[rows].tolist(), self.pool_size)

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
        missing, with a warning, for an earlier age or a variant that is unexplained or set aside.
        Where a person's medians would overfill their likeliest tree, they are scaled to fit it.
        """
        asked = read_targets(targets)
        summary = np.full((len(asked), 3), np.nan)
        for rows, family, clones, draws in self._draws(asked, depth):
            median, lower, upper = np.quantile(draws, SUMMARY, axis=1)
            median *= Tree(family).squeeze(asked["age"].to_numpy()[rows])[
                clones, np.arange(len(rows))
            ]
            summary[rows] = np.column_stack([np.maximum(median, lower), lower, upper])
        return asked[[*KEY, "age"]].join(pd.DataFrame(summary, columns=["vaf", "lower", "upper"]))

    def forecast_draws(self, targets: io.Source, *, depth: float | None = None) -> Floats:
        """Return the draws behind `forecast`, with a row per target.

        A column is one possible future of a person, in which their clones share the same blood.
        """
        asked = read_targets(targets)
        result = np.full((len(asked), DRAWS), np.nan)
        for rows, _, _, draws in self._draws(asked, depth):
            result[rows] = draws
        return result

    def _draws(
        self, asked: pd.DataFrame, depth: float | None
    ) -> Iterator[tuple[Integers, Family, Integers, Floats]]:
        """Yield the rows of each family's targets, the family, their clones and their draws."""
        variants, series = self._locate(asked), self._series
        usual = series.visits["depth"].to_numpy()[series.last[variants]] if depth is None else depth
        ages, depths = asked["age"].to_numpy(), np.where(asked["depth"] > 0, asked["depth"], usual)
        if not (depths >= 1).all():
            raise ValueError(f"depth must be at least 1 read, not {depths.min():g}.")
        homes, clones = self._homes[variants].T
        for home, rows in asked.groupby(np.where(variants < 0, -1, homes)).indices.items():
            if home >= 0:
                family = self._families[home][1]
                draws = family.measured_at(clones[rows], ages[rows], depths[rows])
                yield rows, family, clones[rows], draws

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
        first_ages = np.array([family.readings.ages[0] for _, family in self._families])
        years = asked["age"].to_numpy() - first_ages[self._homes[clones, 0]]
        early, unexplained = (
            ~left_out & r for r in (years < -_FURTHEST_BACK, self._is_unexplained[clones])
        )
        unread = (
            f" over {_FURTHEST_BACK} years before the first visit, of which the reads say nothing. "
            "See the ages at onset."
        )
        for rows, why in (
            (left_out, "; see result.set_aside."),
            (early, unread),
            (unexplained, " whose readings fit no steady course."),
        ):
            if rows.any():
                message = f"No forecast for {counted(rows.sum(), 'target')}{why}"
                warnings.warn(message, DoubtfulResultWarning, stacklevel=4)
        return np.where(early | unexplained, -1, clones)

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
        homes = self._homes[table.index]
        draws = [self._families[home][1].years_to(clone, vaf) for home, clone in homes]
        years = np.array(draws) if draws else np.empty((0, 1))
        table[["years", "lower", "upper"]] = np.quantile(years, SUMMARY, 1, method="nearest").T
        table["probability"] = (years <= within).mean(axis=1)
        table.loc[self._is_unexplained[table.index], "years":] = np.nan
        return table

    def follow_up(
        self, depth: float = 1000, *, power: float = 0.8, person: str | None = None
    ) -> pd.DataFrame:
        """Find how long to wait for a repeat test that would show each variant's growth.

        Naming a ``person`` gives only their rows, which is quicker.

        Returns
        -------
        By variant, the ``years`` after which two tests at this depth would differ at the 5% level
        (one-sided) with this power, if the variant is growing and follows its median forecast;
        infinite beyond 40 years, and missing if it is shrinking or unexplained.
        """
        if not (depth >= 1 and 0.05 < power < 1):
            raise ValueError("depth must be at least 1 read, and power from 0.05 to below 1.")
        table = self._variants_of(person)
        families = [(self._families[home][1], clone) for home, clone in self._homes[table.index]]
        waits = [family.years_to_measure(clone, depth, power) for family, clone in families]
        years = np.where((self._is_unexplained | self._is_shrinking)[table.index], np.nan, waits)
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


def _sceptical(p_growing: Floats, prior: Floats, most_odds: float) -> Floats:
    """P(growing) had the variant started at no better odds than these.

    Slow growth is hard to tell from none, so a gene's share of growing variants is poorly known.
    A call that leant on it would not hold its false discovery rate. Where few variants grow, that
    share is overestimated, so odds below even are squared.
    """
    odds = prior / (1 - prior)
    growing = p_growing * np.minimum(np.minimum(most_odds / odds, odds), 1)
    return growing / (growing + (1 - p_growing))


def _q_values(p_growing: pd.Series) -> pd.Series:
    """The expected share of false calls among the variants at least as probable as each."""
    false = (1 - p_growing).sort_values()
    return false.expanding().mean().groupby(false).transform("max")
