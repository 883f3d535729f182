"""Download published cohorts. Nothing else in the package touches the network."""

from pathlib import Path
from urllib.parse import quote

import pooch

from hemaclone.datasets.cache import Cohort
from hemaclone.datasets.registry import COHORTS, find

GITHUB = "https://raw.githubusercontent.com"
"""The server that `fetch` asks, unless it is given a mirror."""


class FetchError(OSError):
    """A file could not be downloaded, checked or saved."""


def fetch(*names: str, host: str = GITHUB, progress: bool = False) -> list[Path]:
    """Download cohorts into the cache, checking each file's SHA-256.

    Intact files are left alone, so a complete cache needs no network and may be read-only.
    A file takes its place only once it is whole.

    Parameters
    ----------
    *names
        The cohorts to download; all of them if none is named.
    host
        A server that answers at ``<host>/<repo>/<commit>/<path>``, such as a local mirror.
    progress
        Show a progress bar for each download.

    Returns
    -------
    list of Path
        The cohorts' files.

    Raises
    ------
    FetchError
        At the first file that fails. Those before it are kept.
    """
    cohorts = [find(name) for name in names or COHORTS]
    return [_fetch_file(each, file, host, progress) for each in cohorts for file in each.files]


def _fetch_file(cohort: Cohort, file: str, host: str, progress: bool) -> Path:
    from requests import RequestException  # slow to import, and only downloads need it

    source = cohort.files[file]
    url = f"{host.rstrip('/')}/{source.repo}/{source.commit}/{quote(source.path)}"
    try:
        path = pooch.retrieve(
            url, source.sha256, file, cohort.folder, processor=_share, progressbar=progress
        )
    except RequestException as error:
        raise FetchError(
            f"Could not download {url} ({type(error).__name__}). "
            "Check the connection and run `hemaclone fetch` again."
        ) from error
    except ValueError as error:
        raise FetchError(
            f"{url} did not match its published SHA-256 and was discarded. "
            "A proxy or a Wi-Fi sign-in page may have answered instead."
        ) from error
    except OSError as error:
        raise FetchError(
            f"Could not save {file} in {cohort.folder}. "
            "Set HEMACLONE_DATA to a folder with free space that you can write to."
        ) from error
    return Path(path)


def _share(file: str, action: str, _: object) -> str:
    """Let whoever may read the folder read a new download, which pooch leaves private."""
    path = Path(file)
    if action != "fetch":  # pooch's word for a file that was already there
        path.chmod(path.parent.stat().st_mode & 0o666)
    return file
