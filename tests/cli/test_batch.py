"""A sweep with plain papermill, gathering result folders, and the installed package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from notebook_tools import outputs

from compound_lib import gather_results, open_study
from compound_lib.errors import InputError
from compound_lib.study.notebooks import find_notebooks

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_documented_way_from_a_sweep_to_a_paper(
    monkeypatch, program, scheduler, tiny_vectors, tmp_path
):
    manual = (ROOT / "docs/batch.md").read_text("utf-8")
    (tmp_path / "sweep").mkdir()
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", manual, re.DOTALL):
        small = f"data: sample\nvectors: {tiny_vectors}\nepochs: 1\nseeds: 1\nquick: 'false'\n"
        (tmp_path / name).write_text(f"{text}{small}scheduler: {scheduler}\n")
    shutil.copytree(find_notebooks([])[0].parent, tmp_path / "notebooks")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    (command,) = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=os.environ | path)

    folders = sorted(tmp_path.glob("results/*/"))
    runs = gather_results(folders)
    assert list(runs)[:3] == ["folder", "freeze_embeddings", "run_id"]
    assert len(runs) == 4 and runs.run_id.is_unique
    scores = gather_results(folders, "single_task").query("model == 'STL'")
    assert scores["mean"].tolist() == pytest.approx(runs.test_accuracy.tolist(), abs=1e-3)

    monkeypatch.chdir(tmp_path)
    with pytest.warns(match="fewer than 10 seeds"):
        exec("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), made := {})
    by_setting = runs.pivot_table("test_accuracy", "task", "freeze_embeddings")
    gains = made["table"].gain.droplevel(["freeze_embeddings", "measure", "model"])
    assert gains.to_dict() == pytest.approx((by_setting[True] - by_setting[False]).to_dict())
    Path("paper.tex").write_text(re.search(r"```latex\n(.*?)```", manual, re.DOTALL)[1])
    for _ in range(2):
        log = subprocess.check_output([program("pdflatex"), "-halt-on-error", "paper.tex"])
    assert not re.search(b"Overfull|undefined", log)


def test_tables_come_back_as_they_went_in(tiny_vectors, tmp_path):
    rows = pd.MultiIndex.from_tuples([("=a", "null"), ("'b", "c&d")], names=["task", "word"])
    columns = pd.MultiIndex.from_product([["ours"], ["low", "high"]])
    for epochs in 1, 2:
        study = open_study(
            data="sample", vectors=tiny_vectors, epochs=epochs, out=tmp_path / f"{epochs}"
        )
        study.table(pd.DataFrame([[epochs, None], [3, 4.5]], rows, columns), "Deep", "")
        study.table(pd.DataFrame({"epochs": [7], "why": "so wide " * 9}, ["only"]), "plain", "")
    folders = [tmp_path / "1", tmp_path / "2"]
    deep = gather_results(folders, "Deep")
    assert list(deep) == ["folder", "epochs", "task", "word", "ours low", "ours high"]
    assert deep.iloc[2, 1:5].tolist() == [2, "=a", "null", 2] and deep.task[1] == "'b"
    assert deep["ours high"].isna().tolist() == [True, False] * 2
    plain = gather_results(folders, "plain")
    assert plain[["epochs_parameter", "epochs"]].to_numpy().tolist() == [[1, 7], [2, 7]]
    for arguments, message in [
        ((folders, "table_2"), "It has: deep"),
        ((folders,), "holds no runs"),
        ((tmp_path,), "no run.json"),
        (([],), "No result folder"),
    ]:
        with pytest.raises(InputError, match=message):
            gather_results(*arguments)


def test_a_result_folder_of_format_1_opens():
    folder = ROOT / "tests/stored/format_1.results"
    assert gather_results(folder).test_accuracy.count() == 2
    assert list(gather_results(folder, "single_task"))[:4] == ["folder", "task", "model", "mean"]


@pytest.mark.slow
def test_the_wheel_holds_the_notebooks_and_runs_anywhere(tiny_vectors, tmp_path):
    alone = "--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *alone, ROOT], check=True)
    shipped = sorted((tmp_path / "site/compound_lib/notebooks").iterdir())
    assert [path.stem for path in shipped if outputs(path)] == ["00_overview"]
    assert {path.name for path in shipped} == {path.name for path in find_notebooks(["00", "all"])}
    assert (tmp_path / "site/compound_lib/docs/tables/verdicts.csv").exists()
    code = "from compound_lib.cli import main as cli; print(cli.__file__); cli.main()"
    command = [
        sys.executable,
        "-c",
        code,
        "run",
        "1",
        "--data",
        "sample",
        "--vectors",
        tiny_vectors,
        *("--seeds", "2", "-p", "dropout", "0.1"),  # a sweep's, though notebook 01 trains nothing
    ]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert "979 compounds" in (tmp_path / "results/pages/01_data.html").read_text("utf-8")
