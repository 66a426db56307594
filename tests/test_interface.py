"""The public interface: the notebooks use no other, and docs/api.md lists all of it."""

import ast
import importlib
import io
import re
import unicodedata
from collections import defaultdict
from inspect import signature
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus, write

import compound_lib
from compound_lib import keras, load_corpus, open_question, open_study, tf
from compound_lib.study.notebooks import find_notebooks
from compound_lib.study.tagging.results import TaggerResults

PAGE = (Path(__file__).parent.parent / "docs/api.md").read_text("utf-8")
PUBLIC = {}  # by their names on the page
for part in "", "compounds", "tagging", "metrics", "stats", "plots":
    module = importlib.import_module(f"compound_lib.{part}".strip("."))
    PUBLIC |= {f"{part}.{name}".strip("."): getattr(module, name) for name in module.__all__}
FIRST_CELLS = " ".join(re.findall(r"(?m)^\| (`.*?) \|", PAGE.partition("## Use a model")[2]))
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


def ours():
    """The members of all our classes, and the arguments of all our functions by their names."""
    members, arguments = set(), defaultdict(set)
    for file in Path(compound_lib.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef):
                arguments[node.name] |= {a.arg for a in node.args.args + node.args.kwonlyargs}
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                members.add(node.attr)
            for part in node.body if isinstance(node, ast.ClassDef) else ():
                members.add(getattr(part, "name", "") or ast.unparse(getattr(part, "target", part)))
    return members, arguments


def test_the_page_has_every_member_and_keyword_that_a_notebook_uses():
    reference = PAGE + (Path(__file__).parent.parent / "docs/reference.md").read_text("utf-8")
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", reference))))
    libraries = (
        pd.DataFrame,
        pd.Series,
        str,
        bytes,
        io.StringIO,
        unicodedata,
        Path,
        np,
        tf,
        keras.Sequential(),
    )
    foreign = {name for library in libraries for name in dir(library)}
    members, arguments = ours()
    missing = set()
    for notebook, tree in trees():
        nodes = list(ast.walk(tree))
        defined = {getattr(node, "name", "") for node in nodes}
        columns = {getattr(node, "arg", "") for node in nodes}
        columns |= {node.value for node in nodes if isinstance(node, ast.Constant)}
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        used = used & members - foreign - defined - columns
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            name = ast.unparse(call.func).rpartition(".")[2]
            if name not in foreign | defined:
                used |= {keyword.arg for keyword in call.keywords} & arguments[name]
        missing |= {f"{notebook[:2]}:{name}" for name in used - listed}
    assert not missing, " ".join(sorted(missing))


def test_mypy_and_editors_know_the_top_level_names():
    stub = Path(compound_lib.__file__).with_suffix(".pyi").read_text("utf-8")
    assert set(re.findall(r" as (\w+)", stub)) == set(compound_lib.__all__)
    assert Path(compound_lib.__file__).with_name("py.typed").exists()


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


@pytest.mark.parametrize(("number", "said"), [*enumerate(["feats", "isiZulu", "ner", "narrow"])])
def test_the_examples_on_the_page_run(
    number, said, real, tiny_encoder, tiny_vectors, capsys, tmp_path, monkeypatch
):
    real(load_corpus, "zul")
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.tsv", english_corpus(), "pos", "ner", header=True)
    code = re.findall(r"(?s)```python\n(.*?)```", PAGE)[number]
    quicker = f"seeds=1, jobs=1, epochs=1, vectors={tiny_vectors!r}, encoder={tiny_encoder!r}"
    exec(re.sub(r"seeds=\d+", lambda _: quicker, code), {"__name__": "__main__"})
    assert said in capsys.readouterr().out
