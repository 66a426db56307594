"""The public interface: the notebooks use no other, and docs/api.md lists all of it."""

import ast
import importlib
import re
from inspect import signature
from pathlib import Path

import nbformat
import pytest
from corpora import invented_corpus

from compound_lib import load_corpus, open_question, open_study
from compound_lib.study.notebooks import find_notebooks
from compound_lib.study.tagging.results import TaggerResults

PAGE = (Path(__file__).parent.parent / "docs/api.md").read_text("utf-8")
PUBLIC = {}  # by their names on the page
for part in "", "compounds", "tagging", "metrics", "stats", "plots":
    module = importlib.import_module(f"compound_lib.{part}".strip("."))
    PUBLIC |= {f"{part}.{name}".strip("."): getattr(module, name) for name in module.__all__}
FIRST_CELLS = " ".join(re.findall(r"(?m)^\| (`.*?) \|", PAGE))
LISTED = dict(re.findall(r"`([\w.]+)(\(.*?\))?`", FIRST_CELLS))


def trees():
    for path in find_notebooks(["00", "all"]):
        cells = nbformat.read(path, 4).cells
        yield path.name, ast.parse("\n".join(c.source for c in cells if c.cell_type == "code"))


def test_the_notebooks_use_only_what_the_page_lists():
    for notebook, tree in trees():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                assert not any("compound_lib" in alias.name for alias in node.names), notebook
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("compound_lib"):
                for alias in node.names:
                    name = f"{node.module}.{alias.name}".removeprefix("compound_lib.")
                    assert name in PUBLIC or name == "plots", (notebook, name)
            elif isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_") or node.attr == "__init__", notebook
                owner = getattr(node.value, "id", "")
                if owner == "plots":
                    assert f"plots.{node.attr}" in PUBLIC, (notebook, node.attr)
                if owner in ("study", "question", "results"):
                    assert f".{node.attr}" in LISTED, (notebook, node.attr)


def test_the_page_lists_every_public_name_and_no_other():
    assert {name for name in LISTED if not name.startswith(".")} == set(PUBLIC)


def test_the_methods_on_the_page_exist():
    owners = open_study(data="sample"), open_question("q"), TaggerResults([])
    known = {name for owner in owners for name in dir(owner)}
    assert {name.split(".")[1] for name in LISTED if name.startswith(".")} <= known


def test_the_keywords_on_the_page_are_those_of_the_functions():
    for name, arguments in LISTED.items():
        if arguments and name in PUBLIC:
            taken = signature(PUBLIC[name]).parameters
            assert set(re.findall(r"(\w+)=", arguments)) <= set(taken), name


def test_a_misspelt_split_is_refused():
    with pytest.raises(TypeError, match="trian"):
        PUBLIC["tagging.subset"](invented_corpus(), trian=30)


@pytest.mark.parametrize(("number", "said"), [(0, "narrow"), (1, "provisional")])
def test_the_experiments_on_the_page_run(number, said, real, tiny_encoder, tiny_vectors, capsys):
    real(load_corpus, "zul")
    code = re.findall(r"(?s)```python\n(.*?)```", PAGE)[number]
    quicker = f"seeds=1, jobs=1, epochs=1, vectors={tiny_vectors!r}, encoder={tiny_encoder!r})\nres"
    exec(code.replace("seeds=3)\nres", quicker), {"__name__": "__main__"})
    assert said in capsys.readouterr().out
