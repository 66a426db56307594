"""Each notebook, executed with its exercises solved. The classroom's tests run 01 to 07 too."""

import json
import re

import nbformat
import pandas as pd
import pytest
from corpora import english_corpus, write
from notebook_tools import assert_clean, assert_solved, assert_tables_compile, report_text, solved

from compound_lib import Tagger
from compound_lib.compounds.data import SAMPLE_NOTICE
from compound_lib.study.notebooks import default_parameters
from compound_lib.tagging import load_semantic_tags

TWICE = ["09", "15", "16", "17", "18"]  # in one kernel
RUN = ["run_id", "model", "variant", "task", "seed"]


@pytest.fixture
def execute(cli, program, scheduler, tiny_encoder, tmp_path):
    """Runs notebooks with those of these parameters that they have, and checks the folder."""

    def execute(*numbers, **parameters):
        out = tmp_path / "my {results}"
        paths = list(solved(numbers, tmp_path / "solved", TWICE))
        declared = {name for path in paths for name in default_parameters(path)}
        parameters = {"encoder": tiny_encoder, "scheduler": scheduler} | parameters
        given = [part for n in declared & {*parameters} for part in ("-p", n, parameters[n])]
        result = cli("run", *paths, "--quick", *given, "--out", out)
        assert result.exit_code == 0, result.stderr
        assert_clean(out)
        assert_solved(out)
        assert_tables_compile(out, program("pdflatex"), tmp_path)
        page = (out / "index.html").read_text("utf-8")
        links = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]+)"', page))
        assert len(links) > len(list(out.glob("tables/*"))) and all(
            (out / n).is_file() for n in links
        )
        assert str(tmp_path) not in report_text(out) and "<b>" not in report_text(out)
        return out

    return execute


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("number", "kept"),
    [
        ("03", ["single_task"]),
        slow("07", ["controls", "same_task", "verdicts.png", "macro_f1_by_epoch.png"]),
        slow("06", ["hardly_found", "won_back", "unseen_and_missed", "specific_words.png"]),
        slow("08", ["steps"]),
        slow("09", ["does_it_help"]),
        slow("10", ["methods_over_alone", "stitches"]),
    ],
)
def test_part_one_on_the_sample_if_the_papers_data_is_out_of_reach(execute, no_data, number, kept):
    with pytest.warns(match="the sample is used"):
        out = execute(number, extended="true")
    for file in out / "index.html", out / "run.json", *out.glob("notebooks/*"):
        assert SAMPLE_NOTICE in file.read_text("utf-8")
    for name in kept:
        assert (out / (f"figures/{name}" if "." in name else f"tables/{name}.csv")).exists()
    runs = pd.read_csv(out / "runs.csv")
    assert list(runs) == [*RUN, "epochs", "best_epoch", "seconds", "epoch_seconds"]
    assert sorted(runs.run_id) == sorted(file.stem for file in out.glob("predictions/*"))
    if number != "10":
        predictions = pd.read_csv(out / "predictions.csv")
        assert list(predictions) == [
            *RUN,
            "split",
            "left",
            "right",
            "gold",
            "predicted",
            "confidence",
        ]
        assert set(predictions.run_id) == set(runs.run_id)
    if number == "07":
        assert pd.read_csv(out / "tables/verdicts.csv").verdict.str.startswith("no verdict").all()
        assert (runs.variant.isna() & runs.model.str.contains("TL")).sum() == 12
    if number == "09":
        assert "Multi-Bootstrap" in (out / "tables/does_it_help.tex").read_text("utf-8")


@pytest.mark.slow
def test_a_second_table_as_the_second_label_set(execute, sample, tmp_path):
    sample.iloc[::2].drop(columns="pcedt").to_csv(mine := tmp_path / "mine.csv", index=False)
    sample.drop(columns="nombank").to_csv(other := tmp_path / "other.csv", index=False)
    out = execute("09", data=mine, aux=other)
    predictions = pd.read_csv(out / "predictions.csv").query("split == 'test'")
    assert set(predictions.task) == {"nombank"} and "fast" in set(predictions.model)
    assert len(predictions.drop_duplicates(["left", "right"])) == len(sample.iloc[::2])


def test_part_two_on_a_corpus_of_ones_own(execute, tmp_path):
    mine = write(tmp_path / "mine.tsv", english_corpus(60), "pos", "ner", header=True)
    out = execute("17", data=mine, task="pos", aux="ner")
    assert pd.read_csv(out / "tables/what_helps.csv").candidate[0] == "ner"
    assert Tagger.load(out / "taggers/best.tagger").predict(["Anna left ."])[0][2] == "PUNCT"


@pytest.fixture
def published(real, tiny_encoder, tmp_path):
    """Parameters for part two, with a treebank of one's own among the published ones."""
    real(load_semantic_tags)
    rows = "1\t<b>\t_\tX\t_\t_\t2\tdep\t_\t_\n2\tgo{}\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
    rows += "3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"
    (mine := tmp_path / "mine.conllu").write_text("".join(map(rows.format, range(40))))
    languages = {"languages": f"Tamil,{mine},kk,de", "targets": "German", "sources": "kk,ta"}
    small = {"vectors": f"hf:{tiny_encoder}", "epochs": 1, "grains": "relation"}
    return languages | small | {"treebanks": f"de={mine}", "aux": "sv", "also": "sk-entities"}


@pytest.mark.parametrize("number", ["11", "12", "13", "14", "15", "16", "19", "20"])
def test_each_question_of_part_two_has_its_verdicts(execute, published, number):
    if number == "12":  # it compiles a network for each language
        published["languages"] = published["languages"].removesuffix(",kk,de")
    if number == "16":
        published["languages"] = "Luganda,da"
    out = execute(number, **{} if number == "20" else published)
    (question,) = json.loads((out / "run.json").read_bytes())["questions"]
    verdicts = pd.read_csv(out / f"tables/{question}_verdicts.csv")
    assert verdicts.verdict.str.startswith("no verdict").all() and verdicts.low.count() >= 2
    assert "a subset of the data" in report_text(out)
    if number == "19":  # it writes words, and lists no runs
        return
    runs = pd.read_csv(out / "runs.csv")
    languages = {"11": {"en"}, "12": {"ta", "mine.conllu"}, "14": {"de"}}.get(number, set())
    assert runs.run_id.is_unique and languages <= set(runs.get("language", []))
    assert number != "11" or "95.67" in report_text(out)


def test_the_two_tools_share_a_folder(execute, published):
    out = execute("17", "18", **published)
    assert len(json.loads((out / "run.json").read_bytes())["questions"]) == 2
    advice = pd.read_csv(out / "tables/what_helps.csv")
    assert " ".join(advice) == "candidate score gain low high p control_gain worth_words verdict"
    assert advice.candidate.tolist()[:2] == ["Swedish (sv)", "Slovak (sk-entities)"]
    (tags,) = Tagger.load(out / "taggers/best.tagger").predict(["Det er en god dag ."])
    assert len(tags) == 6 and tags.count("O") >= 5


@pytest.mark.slow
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
