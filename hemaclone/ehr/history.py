"""Lab results before the index date, for people to look at."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hemaclone.ehr.cases import Cohort
from hemaclone.ehr.extract import BLOOD_COUNTS, YEAR_DAYS, Extract
from hemaclone.ehr.features.windows import LAB_WINDOWS, STRATUM, gather, roster, span, within
from hemaclone.io import InputError
from hemaclone.text import quoted

CONTROLS_PER_CASE = 20
YEARS, BINS_PER_YEAR = 5, 2


def trajectories(cohort: Cohort, tests: Sequence[str] | None = None) -> pd.DataFrame:
    """Compare cases with matched controls in each half year of the five before the index date.

    This is Figure 4a of Abelson et al. (2018). A result is normalised by subtracting the controls'
    median for that sex and age, and each person gives one median to a bin. Unlike the features,
    it includes the last six months, though not the index date itself.

    Parameters
    ----------
    tests
        By default, the blood counts that these people have.

    Returns
    -------
    DataFrame
        A row for each ``test``, ``group`` (case or control) and bin with results: ``start`` and
        ``stop`` in years before the index date (start is the smaller), ``people``,
        ``lower_quartile``, ``median``, ``upper_quartile`` and ``p``, of a two-sided Mann-Whitney
        test of cases against controls, with no correction for the number of bins.
    """
    from scipy.stats import mannwhitneyu

    if not cohort.people["case"].any():
        raise InputError("The cohort has no AML cases, so there is no history before AML to show.")
    extract, names = cohort.extract, _names(tests)
    matched = cohort.matched(CONTROLS_PER_CASE).people
    window = 0, int(YEARS * YEAR_DAYS)
    with gather(extract, roster(matched[~matched["case"]]), window) as results:
        present = [name for name in names if name in results.counts]
        usual = results.usual(present)
    if tests is not None:
        for name in set(names) - set(present):
            raise InputError(
                f"No matched control has a result for {quoted(name)} in these {YEARS} years. "
                "Name a test with its unit, as in 'RDW (%)'."
            )
    names = present
    medians = extract.query(
        f"""
        SELECT number, ceil(days * {BINS_PER_YEAR} / {YEAR_DAYS}::DOUBLE)::INTEGER AS bin, is_case,
            round(median(value - usual[{STRATUM} + 1]), 10) AS value  -- so that ties stay tied
        FROM {within("labs", window)} JOIN chosen USING (test)
        GROUP BY number, bin, is_case, position
        """,
        roster=roster(matched, "case"),
        chosen=pa.table(
            {
                "test": pa.array(names, pa.string()),
                "number": np.arange(len(names)),
                "usual": pa.array(list(usual), pa.list_(pa.float64())),
            }
        ),
    ).df()
    rows = []
    for (number, bin_), found in medians.groupby(["number", "bin"]):
        values, case = found["value"].to_numpy(), found["is_case"].to_numpy()
        groups = {"case": values[case], "control": values[~case]}
        p = mannwhitneyu(*groups.values()).pvalue if 0 < case.sum() < len(case) else np.nan
        edges = (bin_ - 1) / BINS_PER_YEAR, bin_ / BINS_PER_YEAR
        rows += [
            (names[number], group, *edges, len(own), *np.quantile(own, [0.25, 0.5, 0.75]), p)
            for group, own in groups.items()
            if len(own)
        ]
    quartiles = ["lower_quartile", "median", "upper_quartile"]
    return pd.DataFrame(rows, columns=["test", "group", "start", "stop", "people", *quartiles, "p"])


def latest_labs(
    extract: Extract, people: pd.DataFrame, tests: Sequence[str] | None = None
) -> pd.DataFrame:
    """Return each person's last raw results from 6 months to 3 years before the index date.

    Parameters
    ----------
    tests
        By default, the blood counts that these people have.

    Returns
    -------
    DataFrame
        A row for each row of ``people``, indexed by person. Each test has a column (the median, if
        its last day has several results), and ``blood_counts`` is the number of days with any
        blood count, whichever tests were asked for.
    """
    names, counts = _names(tests), list(BLOOD_COUNTS.values())
    found = extract.query(
        f"""
        WITH daily AS (
            SELECT position, test, days, median(value) AS value
            FROM {within("labs", span(LAB_WINDOWS))}
            WHERE test IN $tests OR test IN $counts GROUP BY ALL
        )
        SELECT position, list_position($tests, test) - 1 AS number, arg_min(value, days) AS value
        FROM daily WHERE test IN $tests GROUP BY ALL
        UNION ALL
        SELECT position, len($tests), count(DISTINCT days)
        FROM daily WHERE test IN $counts GROUP BY position
        """,
        {"tests": names, "counts": counts},
        roster=roster(people),
    ).fetchnumpy()
    values = np.full((len(people), len(names) + 1), np.nan)
    values[found["position"], found["number"]] = found["value"]
    latest = pd.DataFrame(values[:, :-1], pd.Index(people["person"], name="person"), names)
    if tests is None:
        latest = latest.dropna(axis="columns", how="all")
    return latest.assign(blood_counts=np.nan_to_num(values[:, -1]).astype(int))


def _names(tests: Sequence[str] | None) -> list[str]:
    if tests is None:
        return list(BLOOD_COUNTS.values())
    return [tests] if isinstance(tests, str) else list(dict.fromkeys(tests))
