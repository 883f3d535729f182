"""The few pieces of SQL that the readers share. Paths and users' text enter it only here."""

import glob
import uuid
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from hemaclone.ehr.extract import Extract


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan(paths: Sequence[Path], *, by_name: bool = False) -> str:
    """Parquet files as one table. DuckDB takes every path for a glob."""
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = {by_name})"


def fetch(extract: Extract, query: str) -> pa.Table:
    return extract.connection.sql(query).to_arrow_table()


def scratch_file(extract: Extract) -> Path:
    return Path(extract.scratch.name, f"{uuid.uuid4().hex}.parquet")


def store(extract: Extract, query: str) -> str:
    """Run a query once, into the scratch folder, and return a query for its result."""
    path = scratch_file(extract)
    extract.query(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet)")
    return f"FROM {scan([path])}"


def lookup(extract: Extract, rows: pa.Table) -> str:
    """Keep a small table in the database, and return its name."""
    name = f"lookup_{uuid.uuid4().hex}"
    extract.query(f"CREATE TABLE {name} AS FROM given", given=rows)
    return name
