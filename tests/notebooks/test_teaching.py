"""What every notebook owes its reader, and what the exercises answer."""

import re
from dataclasses import asdict
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from notebook_tools import outputs, tagged

from benchmarks.pages import definitions
from compound_lib.errors import InputError
from compound_lib.metrics import accuracy
from compound_lib.stats import score_table
from compound_lib.study.compounds.loading import CompoundParameters
from compound_lib.study.notebooks import (
    default_parameters,
    execute,
    find_notebooks,
    is_on_taggers,
    question_of,
)
from compound_lib.study.tagging.parameters import TaggingParameters
from compound_lib.study.teaching import feedback, show_view, widget

ALL = find_notebooks(["all"])
every_notebook = pytest.mark.parametrize("path", ALL, ids=lambda path: path.stem)


@every_notebook
def test_it_opens_with_a_question_and_closes_with_exercises(path):
    cells = nbformat.read(path, 4).cells
    assert re.match(r"# \d+\. .*\?\n.*You need:.*Time:", cells[0].source, re.DOTALL)
    assert any(cell.source.startswith("## Recap") for cell in cells)
    exercises = [at for at, cell in enumerate(cells) if tagged(cell, "exercise")]
    assert len(exercises) in (2, 3) and all(tagged(cells[at + 1], "solution") for at in exercises)
    code = [cell for cell in cells if cell.cell_type == "code" and not tagged(cell, "parameters")]
    assert max(len(re.findall("(?m)^(?!from |import )", cell.source)) for cell in code) <= 40


@every_notebook
def test_it_has_the_packages_defaults(path):
    (cell,) = (cell for cell in nbformat.read(path, 4).cells if tagged(cell, "parameters"))
    exec(cell.source, {}, values := {})
    assert default_parameters(path) == values
    assert question_of(path) in (None, path.stem[3:])
    if is_on_taggers(path):
        assert values.keys() <= TaggingParameters.names()
    elif not question_of(path):  # these share their runs and their entry in a result folder
        assert values.items() <= asdict(CompoundParameters()).items()


def test_the_reference_lists_each_parameter_with_its_notebooks_and_default():
    reference = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")
    numbers, listed = [path.stem[:2] for path in ALL], set()
    for name, where, default in re.findall(
        r"^\| `(\w+)` \| ([\d–, ]+) \| `(.*?)` ", reference, re.M
    ):
        for span in where.split(", "):
            listed |= {(n, name, default) for n in numbers if span[:2] <= n <= span[-2:]}
    defaults = ((path.stem[:2], default_parameters(path)) for path in ALL)
    assert listed == {(n, name, str(value)) for n, own in defaults for name, value in own.items()}


@pytest.mark.parametrize(
    ("answer", "expected", "said"),
    [
        (..., 1, "Not answered"),
        (None, 1, "`return` missing"),
        (np.float32(26.49), 26.5, "Correct"),
        (0.265, 26.5, "too low"),
        (1001, np.int64(1000), "too high"),
        (pd.Series([1, 1]), 1, "yours is a Series"),
        (["a"], {"a"}, "the answer is a set"),
        (0.3, 0.3412, "Correct"),
        (0.4, 0.3412, "too high"),
        ("Smaller than claimed", "smaller than claimed", "Correct"),
        ("holds", "reversed", "Not yet"),
        ([1, 3], [1, 2], "in case 2: 3 is too high. Hint: Count."),
        ([..., ...], [1, 2], "Not answered"),
    ],
)
def test_feedback(answer, expected, said):
    assert said in feedback(answer, expected, "Count.")


def test_a_widget_says_when_it_shows_only_some_rows(capsys):
    show_view(lambda size: pd.DataFrame({"n": range(size)}), 30)
    assert "The first 12 of 30 rows" in (shown := capsys.readouterr().out) and "29" not in shown


def test_a_misspelt_parameter_is_pointed_out(tmp_path):
    opening = "from compound_lib import open_question\nquestion = open_question('q', globals())"
    sources = ["seeds = 3\nepoch = 2\nlayers = 9", opening]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, tmp_path / "in.ipynb")
    execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb", {})
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    said = ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]
    assert "'epoch'" in said[1] and "'epochs'" in said[1] and "layers" not in said[1]


def test_clicking_a_confusion_lists_its_compounds():
    rows = ["a x A B 0", "a x A B 1", "b y A B 1", "c z B A 0", "d z B B 0"]
    columns = ["left", "right", "gold", "predicted", "seed"]
    predictions = pd.DataFrame(map(str.split, rows), columns=columns).assign(task="t")
    confused = definitions("06").mistakes(predictions)
    shown = []
    with pytest.raises(InputError, match="Choose from TL_E"):
        definitions("06").fixes_and_breaks(pd.DataFrame({"model": ["STL", "TL_E"]}), "tl_e")
    choices, _ = widget(lambda name: shown.append(confused[name]), "", list(confused)).children
    choices.index = 1
    assert [table.to_numpy().tolist() for table in shown] == [
        [["a", "x", 2], ["b", "y", 1]],
        [["c", "z", 1]],
    ]


def test_an_interval_stays_within_the_range_of_its_measure():
    rows = pd.DataFrame({"gold": 1, "predicted": [0] + [1] * 29, "seed": 0, "item": range(30)})
    row = score_table(rows.assign(model="a"), accuracy, ["model"], ["item"]).iloc[0]
    assert 85 < row.low < row["mean"] < row.high == 100


def test_the_overview_shows_what_the_tables_say_and_needs_no_data(cli, no_data, tmp_path):
    (path,) = find_notebooks(["00"])
    assert cli("run", "00", "--out", tmp_path).exit_code == 0
    stored, again = (
        [o.data for o in outputs(p)] for p in (path, tmp_path / "notebooks" / path.name)
    )
    assert [o.get("text/markdown") for o in stored] == [o.get("text/markdown") for o in again]
    described = [o.metadata["image/png"]["alt"] for o in outputs(path) if "image/png" in o.data]
    assert len(described) == 7 and not any(text.startswith("A chart of") for text in described)

    page = (tmp_path / "pages/00_overview.html").read_text("utf-8")
    assert "Markdown object" not in page and "The crosses are the paper" in page
    links = re.findall(r'<a [^>]*href="([^"#]+)"', page)
    assert links and all((tmp_path / "pages" / link).is_file() for link in links)


def test_links_in_the_docs_and_notebooks_lead_somewhere():
    root = ALL[0].parent.parent
    for page in *root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("notebooks/*.ipynb"):
        for file, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            if "." in file.strip(".") or anchor:
                target = page.parent / file if file else page
                assert target.exists(), (page.name, file)
                if anchor:
                    headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                    assert anchor in [
                        re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
                    ], page
