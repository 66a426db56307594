"""requirements-tag.txt is enough to tag, and anything more says what to install."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from corpora import english_corpus, write
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from compound_lib import Tagger

ROOT = Path(__file__).parents[2]
LIGHT = (ROOT / "requirements-tag.txt").read_text("utf-8").splitlines()[1:]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
from compound_lib.cli.main import main
main()
"""


def with_their_needs(lines):
    found = set()
    for wanted in map(Requirement, lines):
        if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
            found |= {
                canonicalize_name(wanted.name),
                *with_their_needs(requires(wanted.name) or []),
            }
    return found


@pytest.fixture
def light(tmp_path):
    """Runs a command with only those packages, an empty cache and no hub."""
    installed = {"compound-lib", *with_their_needs(LIGHT)}
    lacking = [
        module
        for module, packages in packages_distributions().items()
        if not installed & set(map(canonicalize_name, packages))
        and module not in sys.stdlib_module_names
    ]
    empty = dict.fromkeys(["COMPOUND_LIB_CACHE", "HF_HOME"], str(tmp_path / "empty"))
    command = [sys.executable, "-c", WITHOUT, ",".join(lacking)]
    env = os.environ | empty | {"HF_HUB_OFFLINE": "1"}
    return lambda *given: subprocess.run(
        [*command, *given], env=env, capture_output=True, text=True
    )


def test_its_bounds_are_those_of_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(LIGHT) < set(project["dependencies"])


def test_it_tags_and_scores_and_says_what_training_needs(light, tiny_encoder, tmp_path):
    corpus = english_corpus(60)
    corpus.to_excel(book := tmp_path / "mine.xlsx", index=False)
    (text := tmp_path / "text.txt").write_text("Anna loves Paris.")
    for encoder in "none", tiny_encoder:
        Tagger(encoder).fit(corpus, "pos").save(tagger := tmp_path / "my.tagger")
        assert "loves\tVERB" in light("tag", tagger, text, "--format", "columns").stdout
    assert "accuracy\t100" in light("evaluate", tagger, book).stdout

    mine = write(tmp_path / "mine.tsv", corpus, "pos")
    for command in ["train-tagger", "--train", mine, "--encoder", "none"], ["run", "01"]:
        said = light(*command, "--out", tmp_path / "new").stderr
        assert "pip install ." in said and "Traceback" not in said
