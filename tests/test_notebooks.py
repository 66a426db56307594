"""Every notebook, executed."""

import re
from dataclasses import asdict
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from compound_lib.compounds.data import SAMPLE_NOTICE
from compound_lib.compounds.parameters import Parameters
from compound_lib.lexical.parameters import Parameters as PartTwo
from compound_lib.study.notebooks import default_parameters, find_notebooks, question_of

NOTEBOOKS = find_notebooks(["compounds"])


def outputs(path):
    return [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]


def assert_clean(folder):
    """No warning or log reached a reader."""
    for notebook in (folder / "notebooks").iterdir():
        assert [o.text for o in outputs(notebook) if o.get("name") == "stderr"] == []


def test_every_notebook_on_the_sample_when_the_papers_data_is_out_of_reach(cli, no_data, tmp_path):
    out = tmp_path / "my {results}"
    with pytest.warns(match="the sample is used"):
        result = cli(
            "run", "compounds", "--quick", "--jobs", 1, "-p", "extended", "true", "--out", out
        )
    assert result.exit_code == 0, result.stderr
    assert_clean(out)
    for file in "index.html", "run.json", *(f"notebooks/{path.name}" for path in NOTEBOOKS):
        assert SAMPLE_NOTICE in (out / file).read_text("utf-8")

    tables, figures = ({path.stem for path in (out / k).iterdir()} for k in ("tables", "figures"))
    assert {f"table_{n}" for n in range(1, 10)} | {"controls", "does_it_help"} <= tables
    assert {"figure_1", "figure_2", "verdicts", "learning_curves"} <= figures
    assert pd.read_csv(out / "tables/verdicts.csv").verdict.str.startswith("no verdict").all()
    assert "Multi-Bootstrap" in (out / "tables/does_it_help.tex").read_text("utf-8")

    page = (out / "index.html").read_text("utf-8")
    links = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]+)"', page))
    assert len(links) > 2 * len(tables) and all((out / link).is_file() for link in links)

    runs, predictions = (pd.read_csv(out / f"{name}.csv") for name in ("runs", "predictions"))
    run = ["run_id", "model", "variant", "task", "seed"]
    assert list(runs) == [*run, "epochs", "best_epoch", "seconds", "epoch_seconds"]
    assert list(predictions) == [*run, "split", "left", "right", "gold", "predicted"]
    assert runs.run_id.is_unique and set(runs.run_id) == set(predictions.run_id)
    assert (runs.variant.isna() & runs.model.str.contains("TL")).sum() == 12


@pytest.mark.parametrize("path", find_notebooks(["all"]), ids=lambda path: path.stem)
def test_notebooks_have_no_outputs_and_the_documented_defaults(path):
    cells = nbformat.read(path, 4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    exec(cell.source, {}, values := {})
    assert not outputs(path) and default_parameters(path) == values
    if question := question_of(path):
        assert values.keys() <= PartTwo.names() and question == path.stem[3:]
    else:
        assert values.items() <= asdict(Parameters()).items()
    reference = (Path(__file__).parent.parent / "docs/reference.md").read_text("utf-8")
    assert all(f"`{name}`" in reference for name in default_parameters(path))
