"""The file from which an interrupted ABC run carries on."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hemaclone import io, saved
from hemaclone.mpn.abc.matching import Matcher
from hemaclone.mpn.abc.smc import Generation
from hemaclone.mpn.model import PARAMETERS
from hemaclone.mpn.prior import Prior
from hemaclone.parallel import Seed

KIND = "checkpoint of fit_abc"
_LAST = {
    "tolerance": float,
    "simulations": int,
    "parameters": [float, "particles", len(PARAMETERS)],
    "weights": [float, "particles"],
    "distances": [float, "particles"],
}
_LAYOUT = {"settings": dict, "seed": int, "history": [{str: float}], "last": saved.Maybe(_LAST)}


@dataclass
class Run:
    """All that a run needs to carry on. Generation ``k`` draws from the stream ``(seed, k)``."""

    seed: int
    history: list[dict[str, float]] = field(default_factory=list)
    last: Generation | None = None

    @property
    def simulations(self) -> int:
        return int(sum(row["simulations"] for row in self.history))

    def add(self, generation: Generation) -> None:
        self.history.append(generation.describe())
        self.last = generation


def fingerprint(matcher: Matcher, prior: Prior, **settings: Any) -> dict[str, str]:
    """Hash everything that decides the particles. The file then holds no patient's data."""
    likelihood, levels = matcher.likelihood, np.linspace(0.005, 0.995, 100)
    quantiles = [prior.distribution(name).ppf(levels) for name in PARAMETERS]
    parts = {
        "patients": [likelihood.measure, matcher.ages, matcher.shares, matcher.colonies],
        "prior": [float(prior.p_fetal), *(values.astype(np.float32) for values in quantiles)],
        "conditioned": bool(likelihood.conditioned),
        "resolution": likelihood.resolution,
        "depth": likelihood.noise[matcher.order],
        "switch": matcher.switch,
        **{name: float(value) for name, value in asdict(likelihood.constants).items()},
        **settings,
    }
    return {name: hashlib.sha256(_json(part).encode()).hexdigest() for name, part in parts.items()}


def start(path: str | os.PathLike[str] | None, settings: dict[str, str], rng: Seed) -> Run:
    """Return the run that is saved at ``path``, or else a new one."""
    fresh = Run(seed=int(np.random.default_rng(rng).integers(2**63)))
    if path is None:
        return fresh
    earlier = load(path, settings)
    if earlier is None:
        save(path, fresh, settings)  # an unwritable path fails at once
        return fresh
    if rng is not None and earlier.seed != fresh.seed:
        raise io.InputError(
            f"{path} is from a run with a different rng. Leave rng out to carry on with it, "
            "or name another file."
        )
    return earlier


def save(path: str | os.PathLike[str], run: Run, settings: dict[str, str]) -> None:
    # The first generation's tolerance may be infinite.
    saved.save(path, KIND, {"settings": settings, **asdict(run)}, finite=False)


def load(path: str | os.PathLike[str], settings: dict[str, str]) -> Run | None:
    """Return the saved run, or None if there is no file. Any other file is refused."""
    if not Path(path).expanduser().exists():
        return None

    def build(**content: Any) -> tuple[Run, list[str]]:
        last = content["last"] and _generation(**content["last"])
        if {*map(tuple, content["history"])} != ({tuple(last.describe())} if last else set()):
            raise ValueError("The history does not match the last generation.")
        earlier = {"depth": settings.get("depth")} | content["settings"]  # older files have none
        changed = [name for name in settings if earlier[name] != settings[name]]
        return Run(content["seed"], content["history"], last), changed

    remedy = "name another file, or delete this one to start afresh"
    try:
        run, changed = saved.load(path, KIND, build, _LAYOUT, finite=False, remedy=remedy)
    except io.InputError as error:
        raise io.InputError(f"{path} is not a checkpoint to carry on from. {error}") from error
    if changed:
        raise io.InputError(
            f"{path} is from a run with different {', '.join(changed)}. {remedy.capitalize()}."
        )
    return run


def _generation(tolerance: float, simulations: int, **arrays: list[Any]) -> Generation:
    return Generation(tolerance, simulations, **{k: np.array(v) for k, v in arrays.items()})


def _json(content: object) -> str:
    return json.dumps(content, default=lambda array: array.tolist())
