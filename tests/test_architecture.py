"""The code keeps to the layout and the import rule of docs/architecture.md."""

import ast
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ANALYSES = {"mpn", "fitness", "risk", "ehr", "subgroups", "signatures"}
# A package may import those in earlier layers, and no other.
LAYERS = [
    {"text", "compiled", "uncertainty"},
    {"vocabulary", "parallel", "birth_death"},
    {"io"},
    {"saved", "datasets", "stats"},
    {"survival"},
    {"ui"},
    ANALYSES,
    {"combined"},
    {"models", "launcher"},
    {"pages"},
]
LAYER = {package: number for number, layer in enumerate(LAYERS) for package in layer}
PAPER_ROOMS = {"paper", "abc"}
MOST_FILES = 15

SOURCES = sorted([*ROOT.glob("hemaclone/**/*.py"), *ROOT.glob("dashboards/pages/**/*.py")])


def imports(source):
    """The dotted path below ``hemaclone`` of everything of ours that the source imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, *path = f"{prefix}{alias.name}".split(".")
                if top == "pages":
                    yield [top, *path]
                elif top == "hemaclone" and path:
                    yield path


def is_exported(package, *path):
    module = import_module(f"hemaclone.{package}")
    for name in path:
        if name.startswith("_") or name not in getattr(module, "__all__", [name]):
            return False
        if hasattr(module, "__path__") and not hasattr(module, "__all__"):
            return False
        module = getattr(module, name)
    return True


def faults(module, source):
    """What the module, given as a dotted path below ``hemaclone``, does against the rule."""
    own, *rooms = module.split(".")
    draws = own in ("pages", "launcher") or any("plot" in room for room in rooms)
    for package, *path in imports(source):
        name = ".".join([package, *path])
        if package == own:
            if PAPER_ROOMS & set(path[:1]) and not (draws or PAPER_ROOMS & set(rooms)):
                yield f"{module} is part of a default model, but imports {name}"
        elif LAYER[package] >= LAYER[own]:
            yield f"{module} imports {name}, which is not beneath it"
        elif not draws and (package == "ui" or any("plot" in part for part in path)):
            yield f"{module} draws nothing, but imports {name}"
        elif not is_exported(package, *path):
            yield f"{module} imports {name}, which is not exported"


def test_imports_follow_the_rule():
    found = []
    for file in SOURCES:
        module = ".".join(file.relative_to(ROOT).with_suffix("").parts[1:])
        found += faults(module, file.read_text("utf-8"))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("module", "source", "fault"),
    [
        ("io.table", "from hemaclone import risk", "not beneath it"),
        ("risk.model", "def f():\n    import hemaclone.mpn", "not beneath it"),
        ("launcher.serve", "from pages import mpn", "not beneath it"),
        ("risk.model", "from hemaclone.risk.paper import design", "default model"),
        ("risk.model", "from hemaclone.ui import theme", "draws nothing"),
        ("risk.model", "from hemaclone.io.errors import InputError", "not exported"),
        ("pages.risk", "from hemaclone.risk import cox", "not exported"),
    ],
)
def test_each_kind_of_breach_is_found(module, source, fault):
    (found,) = faults(module, source)
    assert fault in found


def test_a_folder_can_be_taken_in_at_a_glance():
    files = [*SOURCES, *ROOT.glob("hemaclone/**/*.pyi")]
    sizes = Counter(file.parent.relative_to(ROOT).as_posix() for file in files)
    del sizes["hemaclone/datasets/cohorts"]  # a file for each published cohort
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
