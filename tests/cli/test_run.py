"""`compound-study run`: other data, mistakes, and the result folder."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import nbformat
import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, write
from notebook_tools import assert_tables_compile, outputs, report_text

from compound_lib import Job, Run, gather_results, open_question, open_study
from compound_lib.encoders.hub import MINILM, PINS
from compound_lib.errors import InputError
from compound_lib.study.notebooks import find_notebooks

KERNEL = {"name": "another", "language": "python", "display_name": "Another"}
AWKWARD = {"ARG1": "=1+1", "ARG2": "<b>", "ARG0": "a_b%", "ARG3": r"$\x$", "RSTR": "1"}


@pytest.mark.slow
def test_awkward_names_stay_text(cli, program, sample, scheduler, tiny_vectors, tmp_path):
    mine = sample.replace(AWKWARD).rename(columns={"nombank": "<i>role/1", "pcedt": "=x"})
    mine.loc[::4, "=x"] = None
    mine.drop(columns="split").to_csv(data := tmp_path / 'it\'s "mine".csv', sep=";", index=False)
    out = tmp_path / "out"
    given = "--vectors", tiny_vectors, "--quick", "--scheduler", scheduler
    result = cli("run", 2, 6, 7, "--data", data, *given, "--out", out)
    assert result.exit_code == 0, result.stderr
    assert not any("\rTraining" in o.get("text", "") for o in outputs(*out.glob("notebooks/06*")))
    noted = json.loads((out / "run.json").read_bytes())["tables"]
    assert set(noted) == {file.stem for file in out.glob("tables/*.csv")}
    page = report_text(out)
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    for file in out.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', file.read_text("utf-8"), re.MULTILINE), file
    assert r"a\_b\%" in (out / "tables/table_4.tex").read_text("utf-8")
    assert_tables_compile(out, program("pdflatex"), tmp_path)


@pytest.mark.slow
def test_one_label_set_runs_and_says_what_needs_two(cli, sample, scheduler, tiny_vectors, tmp_path):
    sample[["left", "right", "pcedt"]].head(60).to_csv(data := tmp_path / "one.csv", index=False)
    out, some = tmp_path / "out", (4, 6)
    given = "--vectors", tiny_vectors, "--quick", "--scheduler", scheduler
    result = cli("run", *some, "--data", data, *given, "--out", out)
    assert result.exit_code == 0, result.stderr
    assert report_text(out).count("there is only pcedt") == 6  # three, and again in one file
    assert all(o.output_type != "error" for o in outputs(out / "notebooks/04_transfer.ipynb"))
    assert "there is only pcedt" in (out / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "seedz", "2"], "Did you mean: seeds"),
        (["-p", "folds", "2"], "None of the chosen notebooks"),
        (["--seeds", "0"], "seeds must be"),
        (["--seeds", "2.5"], "a whole number"),
        (["-p", "quick", "perhaps"], "true or false"),
        (["-p", "optimizer", "adma"], "optimizer must be"),
        (["-p", "dropout", "1"], "dropout must be"),
        (["--data", "nowhere.csv"], "No file or data set"),
        (["--data", "sample", "-p", "tasks", "x"], "tasks must be"),
        (["--data", "sample", "--vectors", "nowhere.txt"], "No vector file"),
        (["99"], "No notebook"),
        (["12", "-p", "languages", "sv,xx"], "sv (Swedish)"),
        (["12", "-p", "grains", "coarse"], "No grain"),
        (["11", "--data", "sample"], "None of the chosen notebooks"),
        (["11", "--vectors", "nowhere.txt"], "No vector file"),
    ],
)
def test_mistakes_are_refused_before_any_work(cli, tmp_path, arguments, message):
    result = cli("run", *arguments, "--out", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_failing_notebook_is_kept_and_runs_in_this_python(cli, tiny_vectors, tmp_path):
    cell = nbformat.v4.new_code_cell
    first = cell("data = None\nvectors = None\nmine = None", metadata={"tags": ["parameters"]})
    cells = [first, cell("import sys; print(sys.executable, mine)"), cell("1 / 0")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, path := tmp_path / "broken.ipynb")
    given = "--data", "sample", "--vectors", tiny_vectors, "-p", "mine", '"; x'
    result = cli("run", path, *given, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "cell [4]" in result.stderr and "1 / 0\nZeroDivisionError" in result.stderr
    assert "stopped with an error" in (tmp_path / "out/index.html").read_text("utf-8")
    assert outputs(tmp_path / "out/notebooks/broken.ipynb")[0].text == f'{sys.executable} "; x\n'


def test_the_report_sums_up_verdicts_and_drops_a_downloads_bar(cli, tiny_vectors, tmp_path):
    cell = nbformat.v4.new_code_cell
    given = cell("data = None\nvectors = None\nout = None", metadata={"tags": ["parameters"]})
    code = """import pandas as pd, compound_lib
verdicts = ["holds", "no clear effect", "holds", "no clear effect", "hurts"]
table = pd.DataFrame(dict(gain=1, low=0, high=2, verdict=verdicts), ["<a>", *"bcde"])
compound_lib.open_study(globals()).table(table, "mine", "")"""
    bar = cell("import tqdm.notebook; bar = tqdm.notebook.tqdm(total=1)")
    cells = [given, cell(code, metadata={"tags": ["finding"]}), bar]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, path := tmp_path / "mine.ipynb")
    cli("run", path, "--data", "sample", "--vectors", tiny_vectors, "--out", tmp_path / "out")
    page = (tmp_path / "out/index.html").read_text("utf-8")
    answer = re.sub("<.*?>", "", page.split("The answer")[1].split("The evidence")[0]).split()
    said = "Holds: &lt;a&gt;; c. Hurts: e. No clear effect: 2 of the 5 comparisons."
    assert " ".join(answer) == said and "0%|" not in report_text(tmp_path / "out")


def test_results_of_other_settings_are_moved_aside(cli, tiny_vectors, tmp_path):
    given = {"data": "sample", "vectors": tiny_vectors, "out": tmp_path / "out"}
    open_study(given).table(pd.DataFrame({"a": [1]}), "mine", "")
    open_study(given, jobs=1)
    assert (tmp_path / "out/tables/mine.csv").exists()
    open_study(given, dropout=0.5)
    assert [p.parts[-4] for p in tmp_path.rglob("mine.csv")] == ["earlier"]

    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.png").touch()
    assert "is no result folder" in cli("run", "--out", tmp_path).stderr


def test_a_notebook_never_writes_over_the_users_files(tiny_vectors, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(InputError, match="runs.csv, which no study wrote"):
        open_study(data="sample", vectors=tiny_vectors, out=tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_change_of_a_parameter_moves_that_studys_results_and_no_others(tiny_vectors, tmp_path):
    given, table = {"data": "sample", "vectors": tiny_vectors, "out": tmp_path}, pd.DataFrame([1])
    open_study(given).table(table, "any_folds", "")
    open_study(given, folds=3).table(table, "three_folds", "")
    items = pd.DataFrame({"split": "test", "gold": [1, 2]})
    for name in "q", "r":
        question = open_question(name, epochs=3, out=tmp_path)
        question.table(table, name, "")
        question.finish([Run(Job(dict, predicted=np.array([1, 1])), name, "task", 0, items)])
    open_question("q", epochs=4, out=tmp_path)
    (of_q,) = tmp_path.glob("earlier/*")
    assert [path.stem for path in of_q.glob("tables/*.csv")] == ["q"]
    assert gather_results(of_q)[["model", "test_accuracy"]].values.tolist() == [["q", 50]]

    open_study(given, folds=4)
    (earlier,) = set(tmp_path.glob("earlier/*")) - {of_q}
    assert [path.stem for path in tmp_path.glob("tables/*.csv")] == ["r"]
    assert gather_results(tmp_path)[["model", "test_accuracy"]].values.tolist() == [["r", 50]]
    assert json.loads((earlier / "run.json").read_bytes())["parameters"]["folds"] == 3
    (earlier / "tables/any_folds.tex").unlink()
    assert gather_results(earlier, "any_folds")["0"].tolist() == [1]


def test_notebooks_side_by_side_lose_no_table(tiny_vectors, tmp_path):
    def write(at):
        study = open_study(data="sample", vectors=tiny_vectors, out=tmp_path)
        for number in range(10):
            study.table(pd.DataFrame([1]), f"table_{at}_{number}", "")

    write(0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(1, 5)))
    assert len(json.loads((tmp_path / "run.json").read_bytes())["tables"]) == 50


def test_run_json_has_the_revision_of_a_hub_model(tmp_path):
    open_question("q", out=tmp_path).uses("minilm")
    assert json.loads((tmp_path / "run.json").read_bytes())["revisions"] == {MINILM: PINS[MINILM]}


def test_lab_never_overwrites(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        subprocess, "call", lambda command, cwd, env: int("jupyterlab" not in command)
    )
    (edited := tmp_path / "01_data.ipynb").write_text("mine")
    assert cli("lab", tmp_path).exit_code == 0
    assert edited.read_text() == "mine"
    copies = sorted(tmp_path.glob("*.ipynb"))
    assert [p.name for p in copies] == [p.name for p in find_notebooks(["00", "all"])]
    for page in *copies, *tmp_path.glob("docs/**/*.md"):
        for link in re.findall(r"\]\(([^):#]+\.(?:md|ipynb|png))", page.read_text("utf-8")):
            assert (page.parent / link).exists() or link.startswith("../CHANGELOG"), (page, link)


def test_tensorflow_is_not_loaded_until_a_model_is():
    modules = "cli.main", "plots", "cli.run", "compounds.classifier"
    modules += "cli.tagging", "tagging.analysis"
    code = "".join(f"import compound_lib.{name};" for name in modules)
    loaded = subprocess.check_output(
        [sys.executable, "-c", code + "import sys; print(*sys.modules)"]
    )
    assert not {b"tensorflow", b"keras"} & set(loaded.split())


def test_a_typo_in_the_data_leaves_the_results_as_they_are(cli, tmp_path):
    open_question("your_own_corpus", out=tmp_path).table(pd.DataFrame([1]), "mine", "")
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    assert "No language or file" in cli("run", 17, "--data", "tpyo.tsv", "--out", tmp_path).stderr
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("parameter", ["data", "languages"])
def test_an_edited_corpus_moves_the_results_aside(parameter, tmp_path):
    for sentences in 20, 21:
        given = {parameter: write(tmp_path / "mine", english_corpus(sentences), "pos")}
        open_question("q", out=tmp_path / "out", **given).table(pd.DataFrame([1]), "mine", "")
    assert len(list(tmp_path.glob("out/earlier/*/tables/mine.csv"))) == 1


@pytest.mark.slow
def test_notebook_9_on_a_small_table_with_no_dev_and_few_second_labels(
    cli, sample, scheduler, tiny_vectors, tmp_path
):
    mine = sample.sample(80, random_state=0).assign(split=["train"] * 60 + ["test"] * 20)
    mine.loc[mine.index[15:], "pcedt"] = None
    mine.to_csv(data := tmp_path / "mine.csv", index=False)
    given = "--vectors", tiny_vectors, "--seeds", 1, "-p", "epochs", 1, "-p", "folds", 2
    given += "--scheduler", scheduler
    result = cli("run", 9, "--data", data, *given, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.stderr
    assert result.stdout.count("no model clearly beats the majority") == 2
    assert "majority" in (tmp_path / "out/tables/one_label_set.csv").read_text("utf-8")


@pytest.mark.parametrize("first_to_train", [0, 1])
def test_two_settings_are_never_listed_as_one(first_to_train, tiny_vectors, tmp_path):
    given = {"data": "sample", "vectors": tiny_vectors, "epochs": 1, "jobs": 1, "out": tmp_path}
    studies = [open_study(given, learning_rate=0.01 / n, seeds=3 - n) for n in (1, 2)]
    for at in first_to_train, 1 - first_to_train:
        with nullcontext() if at else pytest.raises(InputError, match="its own `out`"):
            studies[at].train(["STL"])
    with pytest.raises(InputError, match="its own `out`"):
        studies[0].table(pd.DataFrame([1]), "mine", "")
    assert gather_results(tmp_path).seed.tolist() == [0, 0]


def test_a_stop_is_no_error_and_a_comment_names_no_folder(cli, tiny_vectors, tmp_path):
    cell = nbformat.v4.new_code_cell
    given = "# data = '/home/ama/Private/a.csv'\ndata = '/home/ama/Private/b.csv'\ndata = None\n"
    first = cell(given + "vectors = None\nout = None", metadata={"tags": ["parameters"]})
    cells = [first, cell("import compound_lib\ncompound_lib.open_study(globals()).stop('Enough.')")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, path := tmp_path / "mine.ipynb")
    cli("run", path, "--data", "sample", "--vectors", tiny_vectors, "--out", tmp_path / "out")
    page = report_text(tmp_path / "out") + (tmp_path / "out/notebooks/mine.ipynb").read_text()
    assert "Enough." in page and "stopped with an error" not in page and "Private" not in page
