"""Judge any risk model on a cohort: how well does it rank people so many years before AML?"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import io, stats
from hemaclone.risk.clinical_score import chrs
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.drivers import clone_codes
from hemaclone.risk.read.carriers import Carriers, read_carriers
from hemaclone.text import Displayed, counted, listed, quoted

type Scorer = Callable[[pd.DataFrame, pd.DataFrame], ArrayLike | pd.DataFrame]

_BASELINES = ("summed VAFs", "CHRS")
_ABOUT = ["person", "age", "sex", *(field.name for field in io.common.BLOOD_COUNTS)]
_NAMING = ["person", "gene", "variant", "consequence"]
_READ = [*_NAMING, "age", "vaf", "depth", "alt_reads"]
_SET_ASIDE = ["person", "gene", "variant", "reason"]
_ANNOTATIONS = ["population_af", "cosmic_count", "caller_filter"]


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Displayed):
    """The result of `validate`. Intervals are 95%.

    Attributes
    ----------
    scores
        A column for each model and baseline, indexed by ``lead_time``, ``person`` and ``case``.
        A withheld score is missing.
    baselines
        The columns with which the others are compared.
    window
        The most years between a case's sample and the lead time.
    set_aside
        The variants that `read_carriers` did not count, each with the ``reason``.
    """

    scores: pd.DataFrame
    baselines: tuple[str, ...]
    window: float
    set_aside: pd.DataFrame

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By lead time and model, the ``auc`` with its interval, and the people behind it."""
        rows = [
            (lead, name, *stats.auc(case, ranks[name]), case.sum(), (1 - case).sum())
            for lead, case, ranks in self._ranked
            for name in ranks
        ]
        columns = ["lead_time", "model", "auc", "lower", "upper", "cases", "controls"]
        table = pd.DataFrame(rows, columns=columns).set_index(columns[:2])
        withheld = self.scores.isna().groupby("lead_time").sum()
        return table.assign(withheld=withheld.to_numpy().ravel())

    @cached_property
    def gains(self) -> pd.DataFrame:
        """By lead time, each model's ``gain`` in AUC over each baseline, on the same people."""
        return pd.concat(map(self.over, self.baselines), keys=self.baselines, names=["over"])

    def over(self, baseline: str) -> pd.DataFrame:
        """By lead time, each model's ``gain`` in AUC over one baseline or one other model."""
        if baseline not in self.scores:
            choices = listed([*map(quoted, self.scores)], word="or")
            raise ValueError(f"There is no model {quoted(baseline)}. Choose {choices}.")
        rows = [
            (lead, name, *stats.auc_gain(case, ranks[name], ranks[baseline]))
            for lead, case, ranks in self._ranked
            for name in ranks.columns.difference([baseline, *self.baselines], sort=False)
        ]
        columns = ["lead_time", "model", "gain", "lower", "upper"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    def verdict(self, baseline: str) -> str:
        """Say in a sentence where the interval of a gain `over` this baseline excludes 0."""
        gains = self.over(baseline).reset_index()
        clear = [
            f"{row.model} ranks {'better' if row.gain > 0 else 'worse'} at lead time "
            f"{row.lead_time:g}"
            for row in gains.query("lower > 0 or upper < 0").itertuples()
        ]
        if not clear:
            return f"Against {baseline}, no model is shown to rank better or worse."
        return f"Against {baseline}, {listed(clear)} ({len(clear)} of {len(gains)} comparisons)."

    @cached_property
    def _ranked(self) -> list[tuple[float, np.ndarray, pd.DataFrame]]:
        return [
            (lead, part.index.get_level_values("case").to_numpy(), part.rank(na_option="bottom"))
            for lead, part in self.scores.groupby("lead_time")
        ]

    def _shown(self) -> list[str | pd.DataFrame]:
        people = self.summary.groupby("lead_time")[["cases", "controls"]].first()
        areas = _written(self.summary, "auc", "{:.2f}").unstack()[self.scores.columns]
        gains = _written(self.gains, "gain", "{:+.2f}").unstack("over")[[*self.baselines]]
        parts: list[str | pd.DataFrame] = [
            "AUC by lead time, the years from a sample to diagnosis (give or take "
            f"{self.window:g}), with 95% intervals.",
            people.join(areas),
            "Each model's gain in AUC over the baselines, on the same people.",
            gains,
            " ".join(map(self.verdict, self.baselines)),
        ]
        if withheld := self.scores.isna().any(axis=1).groupby("person").any().sum():
            parts.append(f"A withheld score ranks highest; {withheld:,} of the people had one.")
        if count := len(self.set_aside):
            parts.append(f"Left out as no driver: {counted(count, 'variant')}, in set_aside.")
        return parts

    def __repr__(self) -> str:
        return "\n".join(p if isinstance(p, str) else p.to_string() for p in self._shown())


def validate(
    cohort: Cohort,
    models: Mapping[str, Scorer],
    *,
    lead_times: Sequence[float] = (1, 5, 10),
    window: float = 1,
    covariates: Sequence[str] = (),
) -> Validation:
    """Find how well models tell future cases from controls, at each lead time before diagnosis.

    At a lead time, each person gives one sample: the nearest to that long before the end of their
    follow-up. A case counts if it is within `window` years of that, and a control if it is that
    early or earlier. If the people have a column ``pair``, which names matched sets, only sets
    with both a case and a control count. Sampling weights are not used.

    Two baselines are always scored. One is the sum of the sample's VAFs, of drivers and uncertain
    variants. The other is `chrs`, with missing blood counts taken as normal, and lowest for those
    with no qualifying clone.

    A model may withhold a score, as `Model.predict` does for NPM1 and FLT3-ITD. That is a warning
    and no reassurance, so a missing score ranks above every other.

    Parameters
    ----------
    cohort
        From `read_cohort`. The test is fair only if no model was fitted on these people.
    models
        By name, functions of the ``people`` and ``variants`` from `known_at`. Each returns a score
        for every person, in order or indexed by person, or a table of them with a column ``risk``.
    covariates
        Other columns of the people that the models may see.

    Notes
    -----
    Intervals are DeLong's, as in `hemaclone.stats.auc` and `auc_gain`. They take people as
    independent, which errs on the wide side if matched people score alike. The AUC judges the
    ranking alone, not whether a quoted risk is right.

    Examples
    --------
    >>> from hemaclone import risk
    >>> cohort = risk.read_cohort(*risk.simulate_serial(rng=0))
    >>> result = validate(cohort, {"shipped": risk.pretrained().predict})
    >>> area = result.summary["auc"]
    >>> bool(area[1, "shipped"] > area[10, "shipped"])
    True
    """
    if not (isinstance(models, Mapping) and all(map(callable, models.values()))):
        raise TypeError("Give functions by name, as in {'shipped': risk.pretrained().predict}.")
    if not models or models.keys() & _BASELINES:
        raise ValueError(f"Give one model or more, named other than {listed(_BASELINES)}.")
    if not (np.ndim(lead_times) and len(lead_times) and min(lead_times) >= 0 and window > 0):
        raise ValueError("Give a list of lead times of 0 years or more, and a window above 0.")
    scores, set_aside = {}, []
    for lead in sorted(set(lead_times)):
        chosen = _samples_at(cohort.rows, lead, window)
        people, variants = known_at(cohort, chosen, covariates=covariates)
        index = pd.MultiIndex.from_frame(cohort.rows.loc[chosen, ["person", "case"]])
        carriers = read_carriers(people, variants)
        set_aside.append(carriers.clones.query("not counted")[_SET_ASIDE])
        # The result lists these once, in place of a warning from each model at each lead time.
        with warnings.catch_warnings(action="ignore", category=io.SetAsideWarning):
            scored = {name: _score(name, each, people, variants) for name, each in models.items()}
        scores[lead] = pd.DataFrame(scored | _baselines(carriers), index)
    left_out = pd.concat(set_aside).drop_duplicates(ignore_index=True)
    return Validation(pd.concat(scores, names=["lead_time"]), _BASELINES, window, left_out)


def known_at(
    cohort: Cohort, samples: ArrayLike, *, covariates: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return what was known when some samples were taken, with no trace of what came after.

    Parameters
    ----------
    samples
        True for each of `Cohort.rows` that is wanted, and for at most one of any person.
    covariates
        Other columns of the people to keep.

    Returns
    -------
    people
        ``person``, ``age``, ``sex`` and any blood counts at those samples.
    variants
        Each variant that had been called by then, at each of the person's visits so far. Where
        it was not called its VAF is 0, so a clone that has gone does not linger.
    """
    rows, now = cohort.rows, cohort.subset(samples).rows
    if now["person"].duplicated().any():
        raise ValueError("Choose at most one sample of each person.")
    if lacking := [quoted(name) for name in covariates if name not in rows]:
        raise ValueError(f"The people have no column {listed(lacking, word='or')}.")
    past = cohort.subset(rows["start"] <= rows["person"].map(now.set_index("person")["start"]))
    calls = past.variants.assign(clone=clone_codes(past.variants))
    visits = past.rows[["person", "age"]].reset_index(names="row")
    absent = calls.drop_duplicates("clone").filter(["clone", *_NAMING]).merge(visits)
    absent = absent.merge(calls[["clone", "row"]], how="left", indicator=True)
    absent = absent[absent["_merge"] == "left_only"].assign(vaf=0.0)
    variants = pd.concat([calls, absent]).sort_values(["row", "clone"], ignore_index=True)
    return now.filter([*_ABOUT, *covariates]), variants.filter([*_READ, *_ANNOTATIONS])


def _samples_at(rows: pd.DataFrame, lead: float, window: float) -> pd.Series:
    """Mark the one sample of each person who counts at this lead time."""
    ahead = rows.groupby("person")["stop"].transform("max") - rows["start"]
    early = (ahead - lead).round(6)
    gap = early.abs()[(early >= -window) & ((early <= window) | (rows["case"] == 0))]
    chosen = rows.loc[gap.groupby(rows["person"]).idxmin()]
    if "pair" in rows:
        if rows["pair"].isna().any():
            who = quoted(rows["person"][rows["pair"].isna().idxmax()])
            raise io.InputError(f"Person {who} has no 'pair'. Fill it in, or remove the column.")
        chosen = chosen[chosen.groupby("pair")["case"].transform("nunique") == 2]
    cases, controls = (int((chosen["case"] == side).sum()) for side in (1, 0))
    if min(cases, controls) < 2:
        theirs = ahead[rows["case"] == 1]
        raise io.InputError(
            f"The lead time {lead:g} has "
            f"{counted(cases, 'case')} and {counted(controls, 'control')}, and needs two of each. "
            f"Cases were sampled {theirs.min():.1f} to {theirs.max():.1f} years before diagnosis. "
            "Choose other lead_times, or a wider window."
        )
    return pd.Series(rows.index.isin(chosen.index), rows.index)


def _score(name: str, model: Scorer, people: pd.DataFrame, variants: pd.DataFrame) -> np.ndarray:
    result = model(people.copy(), variants.copy())
    if isinstance(result, pd.DataFrame):
        named = result.set_index("person") if "person" in result else result
        result = named.get("risk", [])
    if isinstance(result, pd.Series) and result.index.isin(people["person"]).all():
        result = result.reindex(people["person"][people["person"].isin(result.index)])
    if np.shape(result) != (len(people),):
        raise ValueError(
            f"The model {quoted(name)} must return a score for each of {len(people):,} people, "
            "even those with no variant, or a table of them with a column 'risk'."
        )
    return pd.Series(result).to_numpy(float, na_value=np.nan)


def _baselines(carriers: Carriers) -> dict[str, np.ndarray]:
    present = carriers.present
    summed = np.bincount(present["row"], present["vaf"], len(carriers.people))
    clinical = chrs(carriers)["best"].fillna(0).where(carriers.alerts == "")
    return dict(zip(_BASELINES, [summed, clinical.to_numpy()], strict=True))


def _written(table: pd.DataFrame, centre: str, number: str) -> pd.Series:
    cells = table[[centre, "lower", "upper"]].map(number.format)
    interval = " (" + cells["lower"] + " to " + cells["upper"] + ")"
    return cells[centre] + interval.where(table["lower"].notna(), "")
