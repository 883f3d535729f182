"""The one file format for fitted models: versioned JSON, replaced whole or not at all."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from hemaclone import io

MAX_BYTES = 200_000_000
SHIPPED = Path(__file__).parent / "models"
"""The folder of the models that come with the package."""

Model = TypeVar("Model")
Content = dict[str, Any]


def _with_slowing(prior: Content) -> Content:
    """The first priors lack four terms of the noise, and zero switches each of them off."""
    terms = dict.fromkeys(["slowing", "unsteadiness", "large_wander", "artefact_fading"], 0.0)
    return {"depth": None, **prior, "noise": terms | prior["noise"]}


MIGRATIONS: Mapping[str, Sequence[Callable[[Content], Content]]] = {
    "fitness prior": [_with_slowing],
}
"""For each kind, the steps from format 1 to 2, from 2 to 3, and so on.

To change what a model saves, add a step here. No other code knows of an earlier format.
"""


def _format(kind: str) -> int:
    return 1 + len(MIGRATIONS.get(kind, ()))


def save(
    path: str | os.PathLike[str], kind: str, content: Mapping[str, Any], *, finite: bool = True
) -> None:
    """Write a model of the given kind. Arrays become lists, and numbers must be `finite`."""
    document = {"hemaclone": kind, "format": _format(kind), **content}
    text = json.dumps(document, default=lambda array: array.tolist(), allow_nan=not finite)
    with io.atomic_write(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def load(
    path: str | os.PathLike[str],
    kind: str,
    build: Callable[..., Model],
    *,
    remedy: str = "save it again",
) -> Model:
    """Return ``build(**content)`` for a file that `save` wrote, now or in an earlier format."""
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_BYTES:
        raise io.InputError(
            f"{file.name} is over {MAX_BYTES // 10**6} MB, so it is no saved model."
        )
    damaged = f"{file.name} is not a whole saved model. It may be cut short: {remedy}."
    try:
        content = json.loads(file.read_bytes())
        found, version = content.pop("hemaclone"), int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise io.InputError(damaged) from error
    if found != kind:
        raise io.InputError(f"{file.name} holds a {found}, but a {kind} is needed here.")
    if version > _format(kind):
        raise io.InputError(
            f"{file.name} has format {version}, and this hemaclone reads up to {_format(kind)}. "
            "Upgrade hemaclone to open it."
        )
    try:
        for migrate in MIGRATIONS.get(kind, ())[version - 1 :]:
            content = migrate(content)
        return build(**content)
    except (ValueError, KeyError, TypeError) as error:
        raise io.InputError(damaged) from error
