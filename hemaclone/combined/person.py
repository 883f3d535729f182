"""Run every analysis that one person's results allow."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hemaclone import fitness, io, risk
from hemaclone.combined.assessment import HORIZON, NAME, Assessment
from hemaclone.parallel import Seed
from hemaclone.text import listed, quoted
from hemaclone.uncertainty import INTERVAL

MOST_YEARS = 20
UNNAMED = "unnamed"
_SAME_DAY = 1  # years by which a stated age may trail a visit's, as when it is rounded down


def assess(
    variants: io.Source | None,
    people: io.Source | Mapping[str, object] | None = None,
    *,
    person: str | None = None,
    years: int = 10,
    depth: float = 1000,
    rng: Seed = 0,
) -> Assessment:
    """Follow one person's clones from onset to the risk of AML, with the shipped models.

    A part whose inputs are missing says what it needs, and the others go ahead.

    Parameters
    ----------
    variants
        Calls at one or more visits, as `io.read_variants` reads them. None, or no rows, means that
        the person was sequenced and had none.
    people
        ``age``, ``sex`` and any blood counts, as a dict or a table for `io.read_people`. What
        it lacks is taken from the variant table's last visit.
    person
        Whom to assess, if the tables hold several people.
    years
        How far to forecast. The risk at each point is for the ten years that follow it.
    depth
        Of future tests, and of past ones that state none.

    Examples
    --------
    >>> page = assess(*example_person())
    >>> page.drivers[["gene", "variant", "driver"]]
         gene variant  driver
    0   SRSF2    P95H    True
    1  DNMT3A   R882H    True
    """
    calls, about = _one_person(variants, people, person)
    drivers = _drivers(calls)
    counted = calls.merge(drivers.loc[drivers["counted"], NAME])
    age, sex = about["age"].item(), about["sex"].item()

    growth, unfitted = None, ""
    seen = calls[calls.groupby(NAME)["vaf"].transform("max") != 0]
    if len(calls) and seen.empty:
        unfitted = "No variant was detected."
    elif calls["age"].notna().any():
        try:
            with warnings.catch_warnings(action="ignore", category=io.SetAsideWarning):
                growth = fitness.fit(seen, depth=depth, prior=fitness.pretrained(), rng=rng)
        except io.InputError as error:  # such as only germline-like VAFs
            unfitted = str(error)

    today = risk.pretrained().predict(about, counted).iloc[0] if pd.notna(age) and sex else None
    page = Assessment(
        about=about.iloc[0],
        drivers=drivers,
        growth=growth,
        forecast=None,
        risk=today,
        outlook=None,
        chrs=risk.chrs(about, counted).iloc[0],
        follow_up=None,
        depth=depth,
        unfitted=unfitted,
    )
    return look_ahead(page, years=years, depth=depth, rng=rng)


def look_ahead(page: Assessment, *, years: int, depth: float, rng: Seed = 0) -> Assessment:
    """Forecast over other `years`, or for future tests of another `depth`, without refitting."""
    if years not in range(1, MOST_YEARS + 1):
        raise ValueError(f"years must be a whole number from 1 to {MOST_YEARS}, not {years}.")
    if (growth := page.growth) is None:
        return replace(page, depth=depth)
    today = max(page.about["age"], growth.visits["age"].max())
    ages = pd.DataFrame({"age": today + np.arange(years + 1)})
    targets = growth.clones[["person", *NAME]].merge(ages, how="cross")
    forecast, outlook = growth.forecast(targets, depth=depth), None
    latest = page.drivers[page.drivers["counted"]]
    if page.risk is not None and len(latest):
        outlook = _risk_along_forecast(growth, forecast, latest, page.about["sex"], depth, rng)
    return replace(
        page, forecast=forecast, outlook=outlook, follow_up=growth.follow_up(depth), depth=depth
    )


def example_person() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the variants and the details of a made-up man, with one fast clone and one slow."""
    visits = {("SRSF2", "P95H"): [0.012, 0.031, 0.07], ("DNMT3A", "R882H"): [0.04, 0.046, 0.05]}
    rows = [
        ("made-up", age, *name, vaf, 2000)
        for name, vafs in visits.items()
        for age, vaf in zip([66, 69, 72], vafs, strict=True)
    ]
    counts = {"haemoglobin": 13.8, "platelets": 190, "neutrophils": 3.1, "rdw": 15.2, "mcv": 94}
    return (
        pd.DataFrame(rows, columns=["person", "age", *NAME, "vaf", "depth"]),
        pd.DataFrame([{"person": "made-up", "age": 72, "sex": "male", **counts}]),
    )


def _risk_along_forecast(
    growth: fitness.Result,
    forecast: pd.DataFrame,
    drivers: pd.DataFrame,
    sex: str,
    depth: float,
    rng: Seed,
) -> pd.DataFrame:
    """Return the ten-year risk that a test would show at each age of the forecast after today.

    For the interval, each draw of the VAFs meets its own resample of the risk model. Variants that
    probably share a clone rise and fall together, and others independently. A driver that has no
    forecast stays at its last VAF.
    """
    generator = np.random.default_rng(rng)
    ages = np.unique(forecast["age"])
    draws = growth.forecast_draws(forecast[["person", *NAME, "age"]], depth=depth)
    fitted = list(forecast[NAME].drop_duplicates().itertuples(index=False, name=None))
    paths = dict(zip(fitted, draws.reshape(len(fitted), len(ages), -1), strict=True))
    ages, count = ages[1:], draws.shape[1]

    together = np.zeros((len(fitted), len(fitted)))
    for pair in growth.shared.query("p_shared > 0.5").itertuples():
        one, other = (pair.gene, pair.variant), (pair.other_gene, pair.other_variant)
        together[fitted.index(one), fitted.index(other)] = 1
    clones, clone_of = connected_components(together, directed=False)
    orders = [generator.permutation(count) for _ in range(clones)]
    paths = {name: paths[name][1:, orders[c]] for name, c in zip(fitted, clone_of, strict=True)}

    largest: dict[str, np.ndarray] = {}
    for gene, variant, vaf in drivers[[*NAME, "vaf"]].itertuples(index=False):
        path = paths.get((gene, variant), np.full((len(ages), count), vaf))
        largest[gene] = np.maximum(largest.get(gene, 0), path)

    model, sexes = risk.pretrained(), np.full(len(ages), sex)

    def risks(fit: risk.Model) -> np.ndarray:
        scores = [fit.log_ratios([gene] * len(ages), vafs) for gene, vafs in largest.items()]
        return fit.risk(ages, sexes, np.sum(scores, axis=0), HORIZON)

    lower, upper = np.quantile(risks(model.resampled(count)), INTERVAL, axis=1)
    table = pd.DataFrame({"age": ages, "risk": np.median(risks(model.estimate()), axis=1)})
    return table.assign(lower=lower, upper=upper, population=model.rates.risk(ages, sexes, HORIZON))


def _one_person(
    variants: io.Source | None, people: io.Source | Mapping[str, object] | None, person: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the person's calls and a row about them, each completed from the other."""
    calls, about = pd.DataFrame(columns=["gene", "vaf"]), pd.DataFrame(index=[0])
    if not (variants is None or (isinstance(variants, pd.DataFrame) and variants.empty)):
        calls = io.read_variants(variants, require=["gene", "vaf"], keep_others=True)
    if isinstance(people, Mapping):
        people = pd.DataFrame([people]).dropna(axis=1)
    if not (people is None or (isinstance(people, pd.DataFrame) and people.empty)):
        about = io.read_people(people)

    name = _chosen(calls, about, person)
    _require_a_match(calls, about, name)
    calls, about = (
        (table[table["person"] == name] if "person" in table else table).reset_index(drop=True)
        for table in (calls, about)
    )
    if len(about) != 1:
        raise io.InputError(
            f"The table of people has {len(about)} rows that could be {quoted(name)}. It needs "
            "exactly one, named as in the variants."
        )
    calls = calls.reindex(columns=calls.columns.union(["age", "variant", "sex"], sort=False))
    if calls["gene"].isna().any() or (len(calls) and calls["vaf"].isna().all()):
        raise io.InputError(f"A variant of {quoted(name)} has no gene or no VAF. Fill it in.")
    about = about.reindex(columns=about.columns.union(["age", "sex"], sort=False))

    sexes = sorted({*about["sex"].dropna(), *calls["sex"].dropna()})
    if len(sexes) > 1:
        raise io.InputError(f"{quoted(name)} is given as both female and male. Correct one.")
    age = about["age"].fillna(calls["age"].astype(float).max()).item()
    if calls["age"].isna().all():
        readings = [calls[each].nunique() for each in ("sample", "visit") if each in calls]
        if max([*readings, *calls.groupby(NAME)["vaf"].nunique()], default=0) > 1:
            raise io.InputError("The variants come from several visits. Give the age at each.")
        calls["age"] = age
    elif calls["age"].isna().any():
        raise io.InputError(f"Some calls of {quoted(name)} have no age. Fill it in.")
    elif calls["age"].max() > age + _SAME_DAY:
        raise io.InputError(
            f"The age is given as {age:g}, but the last visit was at {calls['age'].max():.1f}. "
            "Give today's age, or leave it out."
        )
    known = {"person": name, "sex": sexes[0] if sexes else None}
    calls = calls.assign(**known, variant=_named(calls))
    return calls, about.assign(**known, age=age).combine_first(_last_counts(calls))


def _last_counts(calls: pd.DataFrame) -> pd.DataFrame:
    """Return any blood counts that stand beside the calls of the last visit."""
    if calls.empty:
        return pd.DataFrame()
    last = calls[~(calls["age"] < calls["age"].max())].drop(columns=["age", "sex"])
    row = last.groupby("person", as_index=False).first().dropna(axis=1)
    return io.read_people(row).filter([field.name for field in io.common.BLOOD_COUNTS])


def _named(calls: pd.DataFrame) -> pd.Series:
    """Name the changes that have no name, so that two in one gene are not taken for replicates."""
    unnamed = calls[calls["variant"].isna()]
    number = unnamed.groupby(["gene", "age"], dropna=False).cumcount() + 1
    if (number > 1).any() and calls["age"].nunique() > 1:
        raise io.InputError(
            f"{unnamed['gene'][number.idxmax()]} has two variants with no name, which cannot be "
            "followed from visit to visit. Give each its protein change."
        )
    names = number.map(lambda n: UNNAMED if n == 1 else f"{UNNAMED} {n}")
    return calls["variant"].astype(object).where(calls["variant"].notna(), names)


def _chosen(calls: pd.DataFrame, about: pd.DataFrame, person: str | None) -> str:
    sequenced, described = (
        list(t.get("person", pd.Series()).dropna().unique()) for t in (calls, about)
    )
    if "person" in calls and calls["person"].isna().any():
        raise io.InputError("Some variants name no person. Fill in the person column.")
    if person is not None:
        if (sequenced or described) and str(person) not in [*sequenced, *described]:
            raise io.InputError(f"No one is named {quoted(person)}. Check the spelling.")
        return str(person)
    names = (
        described if len(described) == 1 and described[0] in sequenced else sequenced or described
    )
    if len(names) > 1:
        raise io.InputError(
            f"The tables hold {listed([*map(quoted, names)], most=4)}. Choose one with person=."
        )
    return names[0] if names else UNNAMED


def _require_a_match(calls: pd.DataFrame, about: pd.DataFrame, name: str) -> None:
    """Refuse variants that might or might not be this person's."""
    if calls.empty or "person" not in about:
        return
    if "person" not in calls:
        if len(about) > 1:
            raise io.InputError(
                "The variants do not say whose they are, and there are several people. Add a "
                "column 'person' to the variants."
            )
    elif name not in set(calls["person"]):
        strays = calls["person"][~calls["person"].isin(about["person"])].unique()
        if len(strays):
            raise io.InputError(
                f"No variant names {quoted(name)}, but some name "
                f"{listed([*map(quoted, strays)], most=4)}, not among the people. Spell each id "
                "alike in both tables, add them there, or leave their variants out."
            )


def _drivers(calls: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each variant, largest first, with its last VAF and its best verdict."""
    columns = [*NAME, "vaf", "driver", "rule", "reason"]
    if calls.empty:
        return pd.DataFrame(columns=columns).assign(counted=pd.Series(dtype=bool))
    curated = risk.curate_drivers(calls)
    certainty = curated["driver"].astype(float).fillna(0.5)
    verdicts = curated.iloc[certainty.argsort(kind="stable")].drop_duplicates(NAME, keep="last")
    last = curated.sort_values("age", kind="stable").groupby(NAME)["vaf"].last()
    table = verdicts.drop(columns="vaf").join(last, on=NAME)[columns]
    # Leaving out a possible driver in a myeloid gene would understate the risk.
    possible = table["gene"].isin(risk.pretrained().genes.index)
    table["counted"] = table["driver"].fillna(possible).astype(bool)
    return table.sort_values("vaf", ascending=False, ignore_index=True)
