"""The notebooks of part one on the sample, with the slow ones that the classroom tests leave."""

import re

import nbformat
import pandas as pd
import pytest
from notebook_tools import assert_clean, assert_solved, assert_tables_compile, solved

from compound_lib.compounds.data import SAMPLE_NOTICE


def test_the_sample_stands_in_when_the_papers_data_is_out_of_reach(
    cli, no_data, program, scheduler, tiny_encoder, tmp_path
):
    out = tmp_path / "my {results}"
    chosen = [*solved(["7", "8", "9", "10"], tmp_path / "solved", twice=["09"])]
    given = "-p", "extended", "true", "-p", "encoder", tiny_encoder, "--scheduler", scheduler
    with pytest.warns(match="the sample is used"):
        result = cli("run", *chosen, "--quick", *given, "--out", out)
    assert result.exit_code == 0, result.stderr
    assert_clean(out)
    assert_solved(out)
    for file in "index.html", "run.json", *(f"notebooks/{path.name}" for path in chosen):
        assert SAMPLE_NOTICE in (out / file).read_text("utf-8")

    tables, figures = ({path.stem for path in (out / k).iterdir()} for k in ("tables", "figures"))
    assert {"controls", "new_compounds_control", "does_it_help", "foretelling"} <= tables
    assert {"verdicts", "learning_curves"} <= figures
    assert pd.read_csv(out / "tables/verdicts.csv").verdict.str.startswith("no verdict").all()
    assert "Multi-Bootstrap" in (out / "tables/does_it_help.tex").read_text("utf-8")

    page = (out / "index.html").read_text("utf-8")
    links = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]+)"', page))
    assert len(links) > 2 * len(tables) and all((out / link).is_file() for link in links)

    runs, predictions = (pd.read_csv(out / f"{name}.csv") for name in ("runs", "predictions"))
    run = ["run_id", "model", "variant", "task", "seed"]
    assert list(runs) == [*run, "epochs", "best_epoch", "seconds", "epoch_seconds"]
    assert list(predictions) == [*run, "split", "left", "right", "gold", "predicted"]
    in_files = {file.stem for file in (out / "predictions").iterdir()}
    assert runs.run_id.is_unique and set(runs.run_id) == in_files > set(predictions.run_id)
    assert (runs.variant.isna() & runs.model.str.contains("TL")).sum() == 12
    assert_tables_compile(out, program("pdflatex"), tmp_path)


@pytest.mark.parametrize(
    ("number", "old", "new"),
    [
        (
            "03",
            "        layers.Dropout(",
            '        layers.Dense(7, "relu"),\n        layers.Dropout(',
        ),
        ("10", '    "cross-stitch": stitched,\n', ""),
    ],
)
def test_a_template_survives_being_used(cli, scheduler, tiny_vectors, tmp_path, number, old, new):
    (path,) = solved([number], tmp_path / "solved")
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if old in cell.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, path)
    given = "--data", "sample", "--vectors", tiny_vectors, "--scheduler", scheduler
    result = cli("run", path, "--quick", *given, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.stderr
    assert_solved(tmp_path / "out")
