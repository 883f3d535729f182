"""What a published cohort is, and where its files are kept."""

import inspect
import os
import warnings
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pooch

from hemaclone import io


class NotFetched(FileNotFoundError):
    """A published cohort is missing from the cache, or its copy there is damaged."""


def cache_dir() -> Path:
    """Return the folder of downloaded cohorts: ``$HEMACLONE_DATA``, else the user's cache."""
    return Path(os.environ.get("HEMACLONE_DATA") or pooch.os_cache("hemaclone")).expanduser()


@dataclass(frozen=True)
class Source:
    """One file at a fixed commit of a public GitHub repository."""

    repo: str
    commit: str
    path: str
    sha256: str
    licence: str


@dataclass(frozen=True)
class Cohort:
    """A published cohort: its citation, and its files by the names they have in the cache.

    Its folder has its name, unless `directory` names one that it shares with its kind.
    """

    name: str
    citation: str
    files: Mapping[str, Source]
    directory: str | None = None

    @property
    def folder(self) -> Path:
        """Where the cohort's files are kept."""
        return cache_dir() / (self.directory or self.name)

    def path(self, file: str) -> Path:
        """Return a cached file after checking that it is the published one. Never downloads."""
        path = self.folder / file
        if not path.is_file():
            problem = f"The {self.name} cohort is not in {cache_dir()}"
        elif pooch.file_hash(str(path)) != self.files[file].sha256:
            problem = f"{path} differs from the published file"
        else:
            return path
        raise NotFetched(f"{problem}. Run `hemaclone fetch` to download it.")


def read_rda(
    cohort: Cohort, file: str, to_arrays: Callable[[Any], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The arrays that `to_arrays` takes from the one R object in a cohort's file.

    Parsing takes seconds, and a dashboard opens on these files. So the arrays are kept in the
    user's own cache folder, which can be written even where the cohorts' is shared.
    """
    path, recipe = cohort.path(file), zlib.crc32(inspect.getsource(to_arrays).encode())
    kept = pooch.os_cache("hemaclone") / "parsed" / f"{cohort.files[file].sha256}-{recipe}.npz"
    if kept.is_file():
        with np.load(kept) as saved:
            return dict(saved)
    import rdata  # brings in xarray, which is slow to import

    with warnings.catch_warnings(action="ignore"):  # a tibble is read as the data frame that it is
        (only,) = rdata.read_rda(path).values()
    arrays = to_arrays(only)
    with suppress(OSError), io.atomic_write(kept) as temporary:
        np.savez(temporary, **cast(Any, arrays))
    return arrays
