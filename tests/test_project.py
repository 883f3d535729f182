"""The project's own files agree with each other, and its test switches work."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PYPI_NAMES = {
    "jupyter_bokeh": "jupyter-bokeh",
    "jupyter_client": "jupyter-client",
    "matplotlib-base": "matplotlib",
    "py-xgboost": "xgboost",
}


def test_the_conda_environment_asks_for_what_pyproject_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [*project["dependencies"], f"python{project['requires-python']}", "pip"]
    environment = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))
    *conda, from_pip = environment["dependencies"]
    listed = [Requirement(line) for line in [*conda, *from_pip["pip"]] if line != "."]

    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert {PYPI_NAMES.get(each.name, each.name): each.specifier for each in listed} == {
        each.name.removesuffix("-cpu"): each.specifier for each in map(Requirement, wanted)
    }


def test_fail_on_skip_fails_skipped_tests_and_modules(tmp_path):
    shutil.copy(ROOT / "conftest.py", tmp_path)
    (tmp_path / "test_a.py").write_text("def test_data(data_dir): pass\ndef test_plain(): pass")
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('not_installed')")
    environment = os.environ | {"HEMACLONE_DATA": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-ra", "--continue-on-collection-errors"]
        return subprocess.run(
            [*command, *options], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    lenient, strict = run(), run("--fail-on-skip")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert "1 passed, 2 skipped" in lenient.stdout
    assert "1 passed, 2 errors" in strict.stdout
    assert "set HEMACLONE_DATA" in strict.stdout
