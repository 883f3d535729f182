"""Where a table comes from, and how large it may be."""

import gzip
import os
import zlib
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import pandas as pd

from hemaclone.io.errors import InputError

MAX_UPLOAD_BYTES = 250_000_000
"""The largest upload, as it is sent."""

MAX_FILE_BYTES = 2_000_000_000
"""The largest file on disk, and the most that any compressed file may unpack to."""


@dataclass(frozen=True)
class Upload:
    """A file held in memory, with the name that messages call it by."""

    name: str
    content: bytes = field(repr=False)


type File = str | os.PathLike[str] | Upload
"""A path or an `Upload`."""

type Source = File | pd.DataFrame
"""What a reader takes: a path, an `Upload` or a DataFrame."""


def load(source: File) -> Upload:
    """The name and bytes of a file, unpacked if it is gzipped."""
    if isinstance(source, Upload):
        name, content = source.name, source.content
        check_size(name, len(content), MAX_UPLOAD_BYTES)
    else:
        path = Path(source).expanduser()
        name = path.name
        try:
            check_size(name, path.stat().st_size)
            content = path.read_bytes()
        except OSError as error:
            problem = f"{error.strerror}. Check the name and folder."
            raise InputError(problem, source=str(path)) from error
    return Upload(name, _gunzip(name, content) if content.startswith(b"\x1f\x8b") else content)


def check_size(name: str, size: int, limit: int | None = None) -> None:
    """Refuse more bytes than the limit, which by default is `MAX_FILE_BYTES`."""
    limit = limit or MAX_FILE_BYTES
    if size > limit:
        raise InputError(
            f"{name} holds more than the limit of {limit / 1e6:,g} MB. "
            "Keep only the rows and columns that the analysis needs.",
            source=name,
        )


def _gunzip(name: str, content: bytes) -> bytes:
    # Counted as it unpacks, since the size that a gzip file declares is only that of its last part.
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(content)) as stream:
            while block := stream.read(1 << 24):
                check_size(name, unpacked.tell() + len(block))
                unpacked.write(block)
    except (OSError, EOFError, zlib.error) as error:
        problem = f"{name} is damaged or cut short ({error}). Copy it again."
        raise InputError(problem, source=name) from error
    return unpacked.getvalue()
