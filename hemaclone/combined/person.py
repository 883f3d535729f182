"""Run every analysis that one person's results allow."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import fitness, io, risk
from hemaclone.combined.assessment import HORIZON, NAME, NOT_COVERED, Assessment
from hemaclone.parallel import Seed
from hemaclone.text import listed, quoted
from hemaclone.uncertainty import INTERVAL, DoubtfulResultWarning

MOST_YEARS = 20
UNNAMED = "unnamed"
_SHOWN = [*NAME, "vaf", "last_seen", "driver", "verdict", "reason", "counted"]
_DESCRIBED = ["person", *NAME, "consequence", "chromosome"]
_MAY_BE_INHERITED = 0.4  # VAF


def assess(
    variants: io.Source | None,
    people: io.Source | Mapping[str, object] | None = None,
    *,
    person: str | None = None,
    years: int = 10,
    depth: float = 1000,
    prior: fitness.Prior | None = None,
    rng: Seed = 0,
) -> Assessment:
    """Follow one person's clones from onset to the risk of AML, with the shipped models.

    A part whose inputs are missing says what it needs, and the others go ahead.

    Parameters
    ----------
    variants
        Calls at one or more visits, as `io.read_variants` reads them. None, or no rows, means that
        the person was sequenced and had none. `risk.read_carriers` says which of them count.
        A chromosomal change with a ``cell_fraction`` enters the tree of clones, and no risk.
    people
        ``age``, ``sex`` and any blood counts, as a dict or a table for `io.read_people`. What
        it lacks is taken from the variant table's last visit.
    person
        Whom to assess, if the tables hold several people.
    years
        How far to forecast. The risk at each point is for the ten years that follow it.
    depth
        Of future tests, and of past ones that state none.
    prior
        For growth; by default `fitness.pretrained`.

    Examples
    --------
    >>> page = assess(*example_person())
    >>> page.drivers[["gene", "variant", "driver"]]
         gene variant  driver
    0   SRSF2    P95H    True
    1  DNMT3A   R882H    True
    """
    calls, about = _one_person(variants, people, person)
    sizes = calls.reindex(columns=["variant", "vaf", "cell_fraction"])
    is_change = sizes["variant"].isin(sizes["variant"][sizes["cell_fraction"].notna()])
    changes = calls[is_change & sizes["vaf"].isna()]
    age, carriers = about["age"].item(), risk.Carriers.of(about, calls.drop(index=changes.index))
    clones = _named(carriers)
    growth, unfitted = _growth(carriers, clones, changes, depth, prior or fitness.pretrained(), rng)
    is_described = pd.notna(age) and about["sex"].item()
    page = Assessment(
        about=about.iloc[0],
        drivers=clones[_SHOWN].reset_index(drop=True),
        alert=carriers.alerts[0],
        cytopenia=carriers.cytopenias[0],
        notes=carriers.notes[0],
        last_test=carriers.readings["age"].max(),
        growth=growth,
        forecast=None,
        risk=risk.pretrained().predict(carriers).iloc[0] if is_described else None,
        outlook=None,
        chrs=risk.chrs(carriers).iloc[0],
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
    ages = today + np.arange(years + 1)
    names = {name: growth.clones[name].to_numpy().repeat(len(ages)) for name in ["person", *NAME]}
    targets = pd.DataFrame(names | {"age": np.tile(ages, len(growth.clones))})
    with warnings.catch_warnings(action="ignore", category=DoubtfulResultWarning):  # findings say
        forecast, outlook = growth.forecast(targets, depth=depth), None
        draws = growth.forecast_draws(targets, depth=depth)
    forecast = forecast[(growth.clones["vaf"].to_numpy() > 0).repeat(len(ages))].reset_index(
        drop=True
    )
    present, unexplained = page.present, growth.clones.query("trend == 'unexplained'")
    if page.risk is not None and len(present) and present.merge(unexplained, on=NAME).empty:
        draws = np.random.default_rng(rng).permutation(draws, axis=1)  # against the risk's own
        later = draws.reshape(len(growth.clones), len(ages), -1)[:, 1:]
        outlook = _risk_along_forecast(growth, ages[1:], later, present, page.about["sex"])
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


def _growth(
    carriers: risk.Carriers,
    clones: pd.DataFrame,
    changes: pd.DataFrame,
    depth: float,
    prior: fitness.Prior,
    rng: Seed,
) -> tuple[fitness.Result | None, str]:
    """Fit the somatic clones and any chromosomal changes, or say why that cannot be done."""
    is_passenger = clones["verdict"].isin(["silent", "unlisted"])
    is_somatic = clones["counted"] | (is_passenger & (clones["vaf"] < _MAY_BE_INHERITED))
    followed, readings = (
        clones[is_somatic & ((clones["vaf"] > 0) | clones["last_seen"].notna())],
        carriers.readings,
    )
    if carriers.alerts[0]:
        return None, NOT_COVERED
    if not (followed["vaf"] > 0).any() and changes.empty:
        return None, "No clone is present at the latest test."
    if readings["age"].isna().all() and changes["age"].isna().all():
        return None, "Needs the age at each test."

    # As a table would say it: an empty VAF is untested, and no row at a test is below its limit.
    tests = pd.MultiIndex.from_product(
        [followed.index, readings["age"].unique()], names=["clone", "age"]
    )
    calls = (
        tests.to_frame(index=False)
        .merge(readings, how="left")
        .join(followed[_DESCRIBED], on="clone")
    )
    is_unlisted = calls["listed"].eq(False)
    parts = [
        calls[~is_unlisted].drop(columns=["clone", "listed"]),
        calls.loc[is_unlisted, ["person", "age"]],
        changes,
    ]
    calls = pd.concat(
        [part.dropna(axis=1, how="all") for part in parts if len(part)], ignore_index=True
    )
    calls = calls.filter([*_DESCRIBED, "age", "vaf", "cell_fraction", "limit", "depth"])
    with warnings.catch_warnings(action="ignore", category=io.SetAsideWarning):
        if sex := carriers.people["sex"].item():
            calls["sex"] = sex
        return fitness.fit(calls, depth=depth, prior=prior, rng=rng), ""


def _risk_along_forecast(
    growth: fitness.Result, ages: np.ndarray, draws: np.ndarray, drivers: pd.DataFrame, sex: str
) -> pd.DataFrame:
    """Return the ten-year risk that a test would show at each age, from VAFs by clone and age.

    For the interval, each joint draw of the VAFs meets its own resample of the risk model. A driver
    that has no forecast stays at its last VAF.
    """
    paths, count = (
        dict(zip(map(tuple, growth.clones[NAME].to_numpy()), draws, strict=True)),
        draws.shape[2],
    )
    largest: dict[str, np.ndarray] = {}
    for gene, variant, vaf in zip(drivers["gene"], drivers["variant"], drivers["vaf"], strict=True):
        path = paths.get((gene, variant), np.full((len(ages), count), vaf))
        largest[gene] = np.maximum(largest.get(gene, 0), path)

    model, sexes = risk.pretrained(), np.full(len(ages), sex)

    def risks(fit: risk.Model, levels: Sequence[float]) -> np.ndarray:
        scores = [fit.log_ratios([gene] * len(ages), vafs) for gene, vafs in largest.items()]
        return fit.risk_quantiles(ages, sexes, np.sum(scores, axis=0), HORIZON, levels)

    lower, upper = risks(model.resampled(count), INTERVAL)
    table = {"age": ages, "risk": risks(model.estimate(), [0.5])[0], "lower": lower, "upper": upper}
    return pd.DataFrame(table | {"population": model.rates.risk(ages, sexes, HORIZON)})


def _one_person(
    variants: io.Source | None, people: io.Source | Mapping[str, object] | None, person: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the person's calls and a row about them, each completed from the other."""
    calls, about = pd.DataFrame({"vaf": []}), pd.DataFrame(index=[0])
    if not (variants is None or (isinstance(variants, pd.DataFrame) and variants.empty)):
        calls = io.read_variants(
            variants, require=["gene", "vaf"], keep_others=True, cell_fractions=True
        )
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
    calls = calls.reindex(columns=calls.columns.union(["age", "sex"], sort=False))
    about = about.reindex(columns=about.columns.union(["age", "sex"], sort=False))

    sexes = sorted({*about["sex"].dropna(), *calls["sex"].dropna()})
    if len(sexes) > 1:
        raise io.InputError(f"{quoted(name)} is given as both female and male. Correct one.")
    age = about["age"].fillna(calls["age"].astype(float).max()).item()
    known = {"person": name, "sex": sexes[0] if sexes else None}
    calls, about = calls.assign(**known), about.assign(**known, age=age)
    lacking = [
        field.name for field in io.common.BLOOD_COUNTS if pd.isna(about.iloc[0].get(field.name))
    ]
    return calls, about.assign(**_last_counts(calls).filter(lacking).iloc[0])


def _last_counts(calls: pd.DataFrame) -> pd.DataFrame:
    """Return a row of any blood counts that stand beside the calls of the last visit."""
    others = calls.columns.difference([*NAME, "person", "age", "sex", "vaf", "depth"], sort=False)
    if calls.empty or others.empty:
        return pd.DataFrame(index=[0])
    last = calls.loc[~(calls["age"] < calls["age"].max()), ["person", *others]]
    return io.read_people(last.groupby("person", as_index=False).first().dropna(axis=1))


def _named(carriers: risk.Carriers) -> pd.DataFrame:
    """Return the clones, largest first, with a name for each change that has none."""
    clones = carriers.clones.sort_values("vaf", ascending=False, kind="stable")
    unnamed = clones["gene"][clones["variant"].isna()]
    if unnamed.empty:
        return clones
    number = unnamed.groupby(unnamed).cumcount() + 1
    if (number > 1).any() and carriers.readings["age"].nunique() > 1:
        raise io.InputError(
            f"{unnamed[number.idxmax()]} has two variants with no name, which cannot be "
            "followed from visit to visit. Give each its protein change."
        )
    names = number.map(lambda n: UNNAMED if n == 1 else f"{UNNAMED} {n}")
    return clones.assign(variant=names.combine_first(clones["variant"].dropna().astype(object)))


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
