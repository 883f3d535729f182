import json
import os
import re
from functools import partial
from pathlib import Path

import pytest

from hemaclone import ehr, fitness, io, risk, saved, subgroups
from hemaclone.mpn.abc import checkpoint as abc_checkpoint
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
    save = partial(abc_checkpoint.save, run=abc_checkpoint.Run(seed=1), settings={})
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


def test_format_1_of_every_kind_still_opens(tmp_path, kind):
    _, save, load = kind
    save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 1}))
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


def test_the_first_fitness_priors_gain_the_later_terms_switched_off():
    path = Path(__file__).parent / "fitness" / "prior-0.1.0.json"
    before, after = json.loads(path.read_text()), saved.load(path, "fitness prior", dict)
    later = dict.fromkeys(["slowing", "unsteadiness", "large_wander", "artefact_fading"], 0)
    assert (after["noise"], after["depth"]) == (before["noise"] | later, None)


def test_a_later_fitness_prior_in_format_1_keeps_its_terms():
    path = saved.SHIPPED / "fitness.json"
    before, after = json.loads(path.read_text()), saved.load(path, "fitness prior", dict)
    assert after == {name: before[name] for name in before.keys() - {"hemaclone", "format"}}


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
