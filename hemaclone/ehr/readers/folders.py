"""Find an extract's files, in a folder or a zip archive."""

import glob
import gzip
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from hemaclone import io
from hemaclone.ehr.extract import Extract
from hemaclone.io import File, InputError, Upload, cells
from hemaclone.text import key, listed, quoted

MAX_MEMBERS = 20_000
"""The most files that a zip archive may hold."""

_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".gz"}


@contextmanager
def open_folder(source: File) -> Iterator[tuple[Extract, Path]]:
    """An empty extract, and the folder of its files. An archive is unpacked into its scratch."""
    file: Path | IO[bytes]
    if isinstance(source, Upload):
        cells.check_size(source.name, len(source.content), io.MAX_UPLOAD_BYTES)
        name, file = source.name, BytesIO(source.content)
    else:
        file = Path(source).expanduser().resolve()
        if not file.exists():
            raise InputError(f"{source} does not exist. Check the name and folder.")
        name = file.name
    with Extract.empty(name).discarded_on_error() as extract:
        folder = file if isinstance(file, Path) and file.is_dir() else _unpack(file, extract)
        while len(inside := _entries(folder)) == 1 and inside[0].is_dir():
            folder = inside[0]
        yield replace(extract, simulated=(folder / "SIMULATED.txt").exists()), folder


def parts(path: str | os.PathLike[str]) -> list[Path]:
    """The files of one table: a file, those in and below a folder, or those that a glob matches."""
    path = Path(path).expanduser().absolute()
    if path.is_dir():
        return [part for entry in _entries(path) for part in parts(entry)]
    if path.exists():
        return [path]
    matches = [Path(match) for match in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
    return list(dict.fromkeys(part for m in matches if m.exists() for part in parts(m)))


def find_tables(
    folder: Path, names: Mapping[str, Sequence[str]]
) -> tuple[dict[str, list[Path]], list[str]]:
    """The files of each table that has one of its names here, and the names of all the rest."""
    tables = {key(name): table for table, others in names.items() for name in (table, *others)}
    found: dict[str, Path] = {}
    rest = []
    for entry in _entries(folder):
        if (table := tables.get(key(entry.name.partition(".")[0]))) is None:
            rest.append(entry.name)
        elif found.setdefault(table, entry) != entry:
            raise InputError(
                f"{quoted(found[table].name)} and {quoted(entry.name)} could each be the table of "
                f"{table}. Remove one or, if both are parts of it, put them in a folder {table}/."
            )
    return {table: files for table, entry in found.items() if (files := parts(entry))}, rest


def require(name: str, needed: Iterable[str], found: Iterable[str], rest: Sequence[str]) -> None:
    """Refuse an extract that lacks one of these tables."""
    if absent := [table for table in needed if table not in found]:
        others = f" Not recognised: {listed([*map(quoted, rest)])}." if rest else ""
        raise InputError(
            f"{name} has no table of {listed(absent, word='or')}. Add {absent[0]}.csv, "
            f"{absent[0]}.parquet or a folder {absent[0]}/ of such files.{others}"
        )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$"))  # also __MACOSX, Spark's _SUCCESS and Excel's locks


def _entries(folder: Path) -> list[Path]:
    return [
        entry
        for entry in sorted(folder.iterdir())
        if not _is_hidden(entry.name)
        and (entry.is_dir() or (entry.suffix.lower() in _SUFFIXES and entry.stat().st_size))
    ]


def _unpack(file: Path | IO[bytes], extract: Extract) -> Path:
    folder = Path(extract.scratch.name, "unpacked")
    folder.mkdir()
    too_large = InputError(
        f"{extract.name} unpacks to more than the limit of {io.MAX_FILE_BYTES / 1e6:,g} MB "
        f"or {MAX_MEMBERS:,} files. Unpack it yourself and read the folder, which has no limit."
    )
    room = io.MAX_FILE_BYTES
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > room:
                raise too_large
            for member in members:
                path = PureWindowsPath(member.filename)  # which knows both kinds of slash
                if path.anchor or ".." in path.parts:
                    raise InputError(
                        f"{extract.name} holds {quoted(member.filename)}, which lies outside its "
                        "own folder. Make the archive again from the folder of tables."
                    )
                if any(map(_is_hidden, path.parts)):
                    continue
                target = folder.joinpath(*path.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, target.open("xb") as unpacked:
                    stream = gunzipped(packed)  # so that the limit holds for these too
                    while block := stream.read(1 << 22):
                        if (room := room - unpacked.write(block)) < 0:
                            raise too_large
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(
            f"{extract.name} is not a folder, or a zip archive that can be unpacked ({error}). "
            "Give the folder that holds all the tables, or a zip of it with no password."
        ) from error
    return folder


def gunzipped(stream: Any) -> IO[bytes]:
    """A buffered stream, unpacked as it is read if it is gzipped."""
    unpacked: Any = gzip.open(stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream  # noqa: SIM115
    return unpacked
