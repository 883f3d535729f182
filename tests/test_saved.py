import os
from functools import partial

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
        (lambda text, _: text[: text.index('"format": 1')] + '"format": 1}', "not a whole"),
        (lambda text, name: text.replace(name, "curve", 1), "holds a curve, but a {} is needed"),
        (lambda text, _: text.replace('"format": 1', '"format": 99'), "Upgrade hemaclone"),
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
