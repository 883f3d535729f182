"""AML-free survival by gene, number of drivers, clone size and red cell distribution width."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from hemaclone import io, survival
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.case_control import distinct_calls, first_samples

Grouping = Literal["gene", "drivers", "clone_size", "rdw"]
NO_DRIVER = "No driver"


def aml_free(
    cohort: Cohort, by: Grouping, *, genes: Sequence[str] | None = None, weighted: bool = True
) -> pd.DataFrame:
    """Kaplan-Meier curves of AML-free survival, as `survival.kaplan_meier` gives them.

    People are grouped by their first sample, so that no group is known only in hindsight. Death
    counts as censoring. A control stands for many people, so a group with few controls has a wide
    interval. A weighted curve ends when its last control leaves, since with only cases left it
    would fall to zero whatever the true risk. A group with no control has only its start.

    Parameters
    ----------
    by
        With ``"gene"``, a person is in the curve of each gene that they carry. ``"rdw"`` splits
        at 14%, and counts time from a person's first sample that has an RDW.
    genes
        By default, the six with the most carriers.
    weighted
        False gives the curves of the study itself, in which AML is far commoner than in life.
    """
    people = _with_rdw(cohort) if by == "rdw" else first_samples(cohort)
    calls = distinct_calls(cohort).query("row in @people.index")
    vafs = calls.groupby("row")["vaf"]
    count = vafs.size().reindex(people.index, fill_value=0)
    if by == "gene":
        carried = calls.drop_duplicates(["row", "gene"])
        chosen = carried["gene"].value_counts().index[:6] if genes is None else genes
        groups = {NO_DRIVER: people[count == 0]}
        for gene in map(io.normalise_gene, [chosen] if isinstance(chosen, str) else chosen):
            if not len(rows := carried["row"][carried["gene"] == gene]):
                raise io.InputError(f"No one's first sample has a driver in {gene}. Leave it out.")
            groups[str(gene)] = people.loc[rows]
        group = np.repeat(list(groups), [*map(len, groups.values())])
        people = pd.concat(groups.values()).assign(group=pd.Categorical(group, list(groups)))
    elif by == "drivers":
        names = [NO_DRIVER, "1 driver", "2 drivers", "3 or more"]
        people["group"] = pd.Categorical.from_codes(count.clip(upper=3), names)
    elif by == "clone_size":
        largest = vafs.max().reindex(people.index, fill_value=-1)
        names = [NO_DRIVER, "VAF under 2%", "VAF 2–10%", "VAF 10% or more"]
        people["group"] = pd.cut(largest, [-1, 0, 0.02, 0.1, 2], right=False, labels=names)
    elif by == "rdw":
        names = ["RDW up to 14%", "RDW above 14%"]
        people["group"] = pd.cut(people["rdw"], [0, 14, np.inf], labels=names)
    else:
        raise ValueError(f"by must be 'gene', 'drivers', 'clone_size' or 'rdw', not {by!r}.")
    if not weighted or cohort.rows["weight"].nunique() == 1:
        return survival.kaplan_meier(people, "group")
    curves = survival.kaplan_meier(people, "group", weight="weight")
    ends = (people["time"] * (1 - people["event"])).groupby(people["group"].array, observed=True)
    return curves[curves["time"] <= curves["group"].map(ends.max().to_dict())].reset_index(
        drop=True
    )


def _with_rdw(cohort: Cohort) -> pd.DataFrame:
    rows = cohort.rows
    if "rdw" not in rows or rows["rdw"].isna().all():
        raise io.InputError("The cohort has no RDW. Add a column 'rdw' to the table of people.")
    everyone = first_samples(cohort).groupby(["cohort", "case"])["weight"].sum()
    end = rows.groupby("person")["stop"].transform("max")
    people = first_samples(Cohort(rows.assign(stop=end).dropna(subset="rdw"), cohort.variants))
    # Cases and controls lack an RDW at different rates, so the measured stand for the rest.
    scale = everyone / people.groupby(["cohort", "case"])["weight"].sum()
    people["weight"] *= people.join(scale.rename("scale"), on=["cohort", "case"])["scale"]
    return people
