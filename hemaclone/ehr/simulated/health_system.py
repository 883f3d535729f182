"""A simulated health system. It tests the code, and says nothing about patients."""

import os
import tempfile
import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from hemaclone import io, parallel
from hemaclone.ehr.extract import Extract
from hemaclone.ehr.readers.plain import read_tables
from hemaclone.ehr.simulated.population import Population

_VISITS_IN_A_CHUNK = 100_000
_NOTICE = "Made by hemaclone.ehr.simulate. These people do not exist.\n"


def simulate(
    people: int = 20_000,
    *,
    folder: str | os.PathLike[str] | None = None,
    cases: float = 0.01,
    prodrome: float = 1.0,
    visits_per_year: float = 0.36,
    rng: parallel.Seed = 0,
) -> Extract:
    """Write the records of a simulated population from 2003 to 2016, and open them.

    Blood counts follow NHANES 2017-2018 by age and sex. NHANES draws blood once, so the variation
    within a person (30% of the variance) is assumed, as is everything else. Memory does not grow
    with `people`. `truth` says who is a case, and who a decoy for which exclusion.

    Parameters
    ----------
    folder
        A new or empty folder for the Parquet files. By default, a temporary one that lasts as long
        as the extract.
    cases
        The share of people who are true cases, up to 0.5. The default is far above life, so that
        a small population has enough. Decoys add a quarter as many again, and one of each kind at
        least. Risk rises with each five years of age, and is higher in men.
    prodrome
        Up to 5. Scales the rise in RDW and the fall in monocytes, platelets, red and white cells
        that build up over two to four years in four cases out of five, to about 1.5 standard
        deviations, and the extra diagnoses of anaemia and thrombocytopenia. At 0, nothing before
        the last six months tells a case from a control.
    visits_per_year
        The mean at age 50, up to 50. The default gives about 50 lab rows a person, which is only
        four blood counts; 2 gives records dense enough to follow one person.

    Examples
    --------
    >>> extract = simulate(1000, cases=0.05)
    >>> int((truth(extract)["role"] == "case").sum())
    50
    """
    if not (people >= 1 and float(people).is_integer()):
        raise ValueError(f"people must be a whole number, 1 or more, not {people}.")
    limits = [("cases", cases, 0.5), ("prodrome", prodrome, 5)]
    for name, value, most in [*limits, ("visits_per_year", visits_per_year, 50)]:
        if not 0 <= value <= most:
            raise ValueError(f"{name} must be from 0 to {most}, not {value}.")
    if folder is None:
        with ExitStack() as stack:
            temporary = stack.enter_context(tempfile.TemporaryDirectory(prefix="hemaclone-"))
            options = {"cases": cases, "prodrome": prodrome, "visits_per_year": visits_per_year}
            extract = simulate(people, folder=temporary, rng=rng, **options)
            weakref.finalize(extract.scratch, stack.pop_all().close)
        return replace(extract, name="Example population")
    root = Path(folder).expanduser().absolute()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise io.InputError(f"{root} is in use. Simulate into a new or empty folder.")
    root.mkdir(parents=True, exist_ok=True)
    (root / "SIMULATED.txt").write_text(_NOTICE, encoding="utf-8")

    people = int(people)
    size = int(_VISITS_IN_A_CHUNK / max(12 * visits_per_year, 2))

    def write(first: int, generator: np.random.Generator) -> None:
        numbers = np.arange(first, min(first + size, people))
        chunk = Population.draw(numbers, len(str(people)), cases, prodrome, generator)
        for name, table in chunk.tables(visits_per_year).items():
            (root / name).mkdir(exist_ok=True)
            with io.atomic_write(root / name / f"{first // size}.parquet") as part:
                # Without Arrow's schema, dictionary columns are read back as plain text.
                pq.write_table(table, part, store_schema=False, row_group_size=250_000)

    threads = min(parallel.available_threads(), 8)  # each holds a chunk in memory
    parallel.run_seeded(write, range(0, people, size), rng=rng, threads=threads, local=True)
    extract = read_tables(root)
    extract.query("CREATE TABLE truth AS FROM planted", planted=truth(root))
    return extract


def truth(source: Extract | str | os.PathLike[str]) -> pd.DataFrame:
    """Return what was planted in an extract from `simulate`, or in its folder.

    Returns
    -------
    DataFrame
        A row for each person with an AML code; all others are controls. ``role`` is "case" or the
        rule that should exclude them, ``story`` says how, ``onset`` is the true index date, and
        ``prodrome`` is its strength in this person.
    """
    if isinstance(source, Extract):
        if not source.query("FROM duckdb_tables() WHERE table_name = 'truth'").fetchall():
            raise ValueError("This extract is not from simulate(). Pass the simulated folder.")
        planted = source.query("FROM truth").df()
    else:
        planted = pd.read_parquet(Path(source).expanduser() / "_truth")
    return planted.astype({"onset": "M8[ns]"}).sort_values("person", ignore_index=True)
