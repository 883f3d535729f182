import json
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from hemaclone import ehr, fitness, io, risk, saved, subgroups
from hemaclone.mpn.abc import checkpoint as abc_checkpoint
from hemaclone.mpn.abc.smc import Generation
from hemaclone.signatures.classifier import shipped


def health_record_model():
    cohort = ehr.select_cohort(ehr.simulate(500, cases=0.1, rng=0))
    return ehr.fit(cohort, settings={"rounds": 2})


MODELS = {
    "fitness prior": fitness.pretrained,
    "risk model": risk.pretrained,
    "subgroup mixture": lambda: subgroups.pretrained().mixture,
    "myeloid subgroup model": subgroups.pretrained,
    "signature classifier": shipped,
    "health-record model": health_record_model,
}


@pytest.fixture(scope="module", params=[*MODELS, "checkpoint of fit_abc"])
def kind(request):
    """A kind's name, and how one is saved and loaded."""
    if request.param in MODELS:
        model = MODELS[request.param]()
        return request.param, model.save, model.load
    run = abc_checkpoint.Run(seed=1)
    run.add(Generation(np.inf, 9, np.arange(12.0).reshape(4, 3), np.full(4, 0.25), np.ones(4)))
    save = partial(abc_checkpoint.save, run=run, settings={})
    return request.param, save, partial(abc_checkpoint.load, settings={})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text, _: text[: len(text) // 2], "may be cut short"),
        (lambda text, _: "", "may be cut short"),
        (lambda text, _: "[1, 2]", "not a whole saved model"),
        (lambda text, _: text[: text.index('"format": ')] + '"format": 1}', "not a whole"),
        (lambda text, name: text.replace(name, "curve", 1), "holds a curve, but a {} is needed"),
        (lambda text, _: re.sub(r'"format": \d+', '"format": 99', text), "Upgrade hemaclone"),
    ],
    ids=["truncated", "empty", "other JSON", "no content", "another kind", "newer"],
)
def test_a_damaged_file_gets_a_clear_error(tmp_path, kind, damage, message):
    name, save, load = kind
    save(path := tmp_path / "model.json")
    assert load(path) is not None
    path.write_text(damage(path.read_text(), name))
    with pytest.raises(io.InputError, match=f"model.json .*{message.format(name)}"):
        load(path)


# Edits that leave a file which `save` could have written, by the last key above the edit.
NULLABLE = {
    "signature classifier": {"deviance", "data"},  # a fit on the grid may not have converged
    "subgroup mixture": {"seed"},
    "myeloid subgroup model": {"seed", "data"},  # a median or an interval may be unknown
}
ANY_LENGTH = {
    "subgroup mixture": {"doubts", "cuts"},  # without cuts, the levels are categories
    "myeloid subgroup model": {"doubts", "cuts"},
    "checkpoint of fit_abc": {"history"},
    "health-record model": {"quantiles"},
}


def places(part, rng, above=""):
    """Yield the holder, key and name of each part, taking one item of a list at random."""
    if isinstance(part, dict):
        keys = [key for key in part if key not in ("index_names", "column_names")]
    else:
        keys = [int(rng.integers(len(part)))] if isinstance(part, list) and part else []
    for key in keys:
        name = key if isinstance(key, str) else above
        yield part, key, name
        yield from places(part[key], rng, name)


def test_damage_to_any_part_is_refused_on_loading(tmp_path, kind):
    name, save, load = kind
    save(path := tmp_path / "model.json")
    content, opened = json.loads(path.read_text()), []
    for holder, key, part in places(content, np.random.default_rng(0)):
        whole = holder[key]
        edits = {"another type": [whole] if isinstance(whole, str | dict) else "text"}
        if whole is not None and part not in NULLABLE.get(name, ()):
            edits["null"] = None
        if whole and isinstance(whole, list) and part not in ANY_LENGTH.get(name, ()):
            edits["shorter"] = whole[:-1]
        if part == "levels" and not isinstance(whole, list):
            edits["another type"] = [whole]  # a level may be a number or a text
        for edit, holder[key] in edits.items():
            path.write_text(json.dumps(content))
            with suppress(io.InputError):
                load(path)
                opened.append((part, key, edit))
        holder[key] = whole
    assert opened == []


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"level": [0.7]}, "because 'level' has the wrong length, 1. It may have been edited"),
        ({"ages": [36, None]}, "because 'ages' holds nothing"),
        ({"ages": [36, "old"]}, "because 'ages' holds 'old'"),
        ({"ages": [36, float("nan")]}, "cut short or edited"),
    ],
)
def test_the_refusal_names_the_part(tmp_path, edit, message):
    content = json.loads((saved.SHIPPED / "risk.json").read_text())
    (path := tmp_path / "model.json").write_text(json.dumps(content | edit))
    with pytest.raises(io.InputError, match=message):
        risk.Model.load(path)


def test_format_1_of_every_kind_still_opens(tmp_path, kind):
    _, save, load = kind
    save(path := tmp_path / "model.json")
    if json.loads(path.read_text())["format"] > 1:  # only the fitness prior has moved on
        path = Path(__file__).parent / "fitness" / "prior-0.1.0-slowing.json"
    assert load(path) is not None


@pytest.mark.parametrize(("version", "steps"), [(1, "ab"), (2, "b"), (3, "")])
def test_a_file_takes_the_migrations_that_came_after_it(tmp_path, monkeypatch, version, steps):
    migrations = [lambda c: {"steps": c["steps"] + "a"}, lambda c: {"steps": c["steps"] + "b"}]
    monkeypatch.setitem(saved.MIGRATIONS, "line", migrations)
    saved.save(path := tmp_path / "model.json", "line", {"steps": ""})
    content = json.loads(path.read_text())
    assert content["format"] == 3
    path.write_text(json.dumps(content | {"format": version}))
    assert saved.load(path, "line", dict) == {"steps": steps}


def test_an_interrupted_save_leaves_the_earlier_file(tmp_path, kind, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    _, save, _ = kind
    (path := tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "model.json"
    saved.save(path, "line", {"slope": 1})
    with pytest.raises(ValueError, match="JSON"):
        saved.save(path, "line", {"slope": float("nan")})
    assert saved.load(path, "line", dict) == {"slope": 1}
