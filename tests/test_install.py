"""What `make` would install, and that what the package imports is declared."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from topicflow import ConfigError
from topicflow.models import lda

ROOT = Path(__file__).parents[1]
needs_make_on_linux = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("make"), reason="needs make")


def planned_commands(target, folder, gpu_listing):
    """Return what `make` would run on a fresh machine whose nvidia-smi prints this."""
    tool = folder / "nvidia-smi"
    tool.write_text(f"#!/bin/sh\necho '{gpu_listing}'\n")
    tool.chmod(0o755)
    command = ["make", "--dry-run", target, f"VENV={folder / 'venv'}"]
    environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True).stdout


@needs_make_on_linux
def test_the_demo_installs_no_extras_and_no_cuda_without_a_gpu(tmp_path):
    commands = planned_commands("demo", tmp_path, "No devices found.")
    assert commands.index("+cpu") < commands.index("--editable .\n")
    assert "[dev" not in commands
    assert not re.search("pip install.*--quiet", commands)


@needs_make_on_linux
def test_a_gpu_gets_the_usual_torch(tmp_path):
    assert "+cpu" not in planned_commands("demo", tmp_path, "GPU 0: NVIDIA T4")


def imported_modules():
    for path in (ROOT / "topicflow").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def normalised(requirement):
    return re.sub(r"[._]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    declared = {normalised(requirement) for names in [project["dependencies"], *extras] for requirement in names}
    # pydantic pins its core.
    declared |= {"topicflow", "pydantic-core"}
    distributions = packages_distributions()
    undeclared = {
        module
        for module in set(imported_modules()) - sys.stdlib_module_names
        if module in distributions and declared.isdisjoint(map(normalised, distributions[module]))
    }
    assert undeclared == set()


def test_only_lda_needs_gensim_and_says_so(monkeypatch):
    sources = (ROOT / "topicflow").rglob("*.py")
    importers = [path.name for path in sources if re.search(r"(from|import) gensim", path.read_text("utf-8"))]
    assert importers == ["lda.py"]
    monkeypatch.setattr(lda, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"gensim.*3\.14"):
        lda.LDAModel().check_params()
