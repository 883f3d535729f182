"""Health records of any origin, as six DuckDB views over the files where they lie."""

import glob
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd

from hemaclone import io, vocabulary
from hemaclone.text import Displayed

TABLES = {
    "people": "person VARCHAR, birth DATE, sex VARCHAR, first_seen DATE, last_seen DATE",
    "labs": "person VARCHAR, date DATE, test VARCHAR, value DOUBLE",
    "diagnoses": "person VARCHAR, date DATE, system VARCHAR, code VARCHAR",
    "drugs": "person VARCHAR, date DATE, drug VARCHAR",
    "procedures": "person VARCHAR, date DATE, system VARCHAR, code VARCHAR",
    "admissions": "person VARCHAR, admitted DATE, discharged DATE",
}
"""Each view's columns, none of which is ever null.

``sex`` is male or female. ``test`` names its unit too, as in ``RDW (%)``. ``system`` is ICD9, ICD10
or another vocabulary, and ``code`` is in capitals with no dot. ``drug`` is in lower case.
"""

BLOOD_COUNTS = {
    count.label.lower().replace(" ", "_"): count.heading
    for count in vocabulary.BLOOD_COUNTS.values()
    if count.codes
}
BODY = {"bmi": "BMI (kg/m²)", "weight": "Weight (kg)", "height": "Height (cm)"}
"""With `BLOOD_COUNTS`, the tests that have the same name and unit in every extract."""

SEXES = ("female", "male")
YEAR_DAYS = 365.25
MEMORY = "2GB"  # beyond which DuckDB spills to a private folder


@dataclass(frozen=True, eq=False, repr=False)
class Extract(Displayed):
    """One health system's records, from `read` or `simulate`.

    Attributes
    ----------
    notes
        How the files were read, and what was set aside.
    losses
        Those of the notes that tell of files, rows or results that went unused.
    questions
        What the files left open but did not stop the reading, with the answer taken, if any.
    """

    name: str
    connection: duckdb.DuckDBPyConnection
    simulated: bool = False
    notes: Sequence[str] = ()
    losses: Sequence[str] = ()
    questions: Sequence[io.Question] = ()
    scratch: tempfile.TemporaryDirectory[str] = field(
        default_factory=lambda: tempfile.TemporaryDirectory(prefix="hemaclone-")
    )

    @classmethod
    def empty(cls, name: str) -> Extract:
        """Return an extract with no records, whose views a reader then replaces."""
        extract = cls(name, duckdb.connect(config={"autoinstall_known_extensions": False}))
        extract.connection.execute("SET memory_limit = ?", [MEMORY])
        extract.connection.execute("SET temp_directory = ?", [extract.scratch.name])
        for table, columns in TABLES.items():
            nulls = ", ".join("NULL::{1} AS {0}".format(*c.split()) for c in columns.split(","))
            extract.connection.execute(f"CREATE VIEW {table} AS SELECT {nulls} WHERE false")
        return extract

    @contextmanager
    def discarded_on_error(self) -> Iterator[Extract]:
        """Remove the scratch files if the block fails, since a traceback would keep them alive."""
        try:
            yield self
        except BaseException:
            self.connection.close()
            self.scratch.cleanup()
            raise

    def query(
        self, sql: str, parameters: object = None, /, **tables: object
    ) -> duckdb.DuckDBPyConnection:
        """Run SQL on the views and on any DataFrames or Arrow tables, from any thread."""
        return self.cursor(**tables).execute(sql, parameters)

    def cursor(self, **tables: object) -> duckdb.DuckDBPyConnection:
        """Return a connection of one's own that also sees these tables, as to stream a result."""
        cursor = self.connection.cursor()
        cursor.execute("SET enable_progress_bar = false")
        for name, table in tables.items():
            cursor.register(name, table)
        return cursor

    @property
    def counts(self) -> pd.Series:
        """The number of rows in each table."""
        counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in TABLES)
        return self.query(f"SELECT {counts}").df().iloc[0].rename("rows")

    def __repr__(self) -> str:
        rows = ", ".join(f"{count:,} {table}" for table, count in self.counts.items())
        return "\n".join([f"{self.name}{' (simulated)' * self.simulated}: {rows}.", *self.notes])


# Paths and users' text enter SQL only through these three functions.
def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan(paths: Sequence[Path], *, by_name: bool = False) -> str:
    """Parquet files as one table. DuckDB takes every path for a glob."""
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = {by_name})"


def scratch_file(extract: Extract) -> Path:
    return Path(extract.scratch.name, f"{uuid.uuid4().hex}.parquet")


def store(extract: Extract, query: str) -> str:
    """Run a query once, into the scratch folder, and return a query for its result."""
    path = scratch_file(extract)
    extract.query(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet)")
    return f"FROM {scan([path])}"


def lookup(extract: Extract, rows: object) -> str:
    """Keep a small Arrow table in the database, and return its name."""
    name = f"lookup_{uuid.uuid4().hex}"
    extract.query(f"CREATE TABLE {name} AS FROM given", given=rows)
    return name
