"""The carriers of JAK2 V617F in each cohort, in the shape that the MPN analysis fits."""

import pandas as pd

from hemaclone.datasets.cohorts.bolton2020 import bolton2020
from hemaclone.datasets.cohorts.watson2020 import watson2020
from hemaclone.datasets.cohorts.williams2022 import williams2022

_VARIANT_TABLES = {"bolton2020": bolton2020, "watson2020": watson2020}


def jak2_carriers(cohort: str) -> pd.DataFrame:
    """Load a cohort's carriers of JAK2 V617F (real data), ready for ``mpn.fit``.

    Parameters
    ----------
    cohort
        ``"williams2022"`` (5 MPN patients), ``"bolton2020"`` (74 people with solid tumours) or
        ``"watson2020"`` (42 people with no blood cancer).

    Returns
    -------
    DataFrame
        ``person`` and ``age``, with ``mutant``, ``total`` and ``background`` for Williams, or
        ``vaf``, ``study`` and ``detection_limit`` for the others. Watson's people are numbered
        by their row. Carriers with no age, and Williams's patients with other changes to JAK2,
        are left out; ``attrs["left_out"]`` counts them by reason.
    """
    if cohort == "williams2022":
        carriers = williams2022()
        others = len(williams2022(heterozygous_only=False)) - len(carriers)
        carriers.attrs["left_out"] = {"9p changes or exon 12": others}
        return carriers
    if cohort not in _VARIANT_TABLES:
        raise ValueError(
            f"There is no JAK2 cohort {cohort!r}. "
            f"Choose from williams2022, {', '.join(_VARIANT_TABLES)}."
        )

    variants = _VARIANT_TABLES[cohort]()
    found = variants[(variants["gene"] == "JAK2") & (variants["variant"] == "V617F")]
    if "person" not in found:
        found = found.assign(person=[f"row {index + 1}" for index in found.index])
    carriers = found.loc[found["age"].notna(), ["person", "age", "vaf", "study", "detection_limit"]]
    carriers = carriers.reset_index(drop=True)
    undated = len(found) - len(carriers)
    carriers.attrs["left_out"] = {"no age": undated} if undated else {}
    return carriers
