"""A user's loop: ask notebook 17, ask notebook 18, fill in its file, and train again."""

import json
import re
import shlex
from pathlib import Path

import nbclient
import nbformat
import openpyxl
import pandas as pd
import pytest
from corpora import invented_corpus, write
from notebook_tools import assert_clean

from benchmarks.pages import definitions
from benchmarks.walkthrough import follow, output_of
from compound_lib import load_corpus
from compound_lib.study.notebooks import OwnPython, find_notebooks
from compound_lib.tagging.rounds import choosing

pytestmark = pytest.mark.slow
SMALL = "-p", "encoder", "none"
NEW = ["ka lubo wewek", "ka bamo zuzek", "ka delis"]


@pytest.fixture(scope="module")
def asked(cli, scheduler, tmp_path_factory):
    """A folder in which notebooks 17 and 18 have run, and what the command printed."""
    top, corpus = tmp_path_factory.mktemp("top"), invented_corpus(120)
    folder = Path("fieldwork", "Zoë Private")  # typed as people do: from where they stand
    (top / folder).mkdir(parents=True)
    patch = pytest.MonkeyPatch()
    patch.chdir(top)
    corpus = corpus[corpus.split == "train"].rename(columns={"pos": "class"})
    corpus = corpus.assign(**{"class": corpus["class"].str.lower()})
    corpus.loc[corpus.index[corpus.sentence == "train6"][-1], "class"] = "noun"
    write(folder / "mine.tsv", corpus, "class", "length", header=True)
    write(folder / "test.tsv", corpus[:50], "class", "length", header=True)
    (folder / "more.txt").write_text("\n".join(NEW))
    given = {"task": "class", "test": folder / "test.tsv", "unlabelled": folder / "more.txt"}
    given |= {"budget": 2, "unit": "words", "folds": 3}
    pairs = [part for pair in given.items() for part in ("-p", *pair)]
    data = "--data", folder / "mine.tsv", "--seeds", 1, "--out", folder / "out"
    result = cli("run", 17, 18, *data, *pairs, *SMALL, "--scheduler", scheduler)
    patch.undo()
    assert result.exit_code == 0, result.stderr
    return top / folder, " ".join(result.stdout.split())


def test_the_answers_are_printed_and_the_other_column_is_tried(asked):
    folder, printed = asked
    for part in (
        "On mine.tsv",
        "none",
        "1,000 more words",
        "50 words of test",
        "the 2 words marked",
        "go on from fieldwork/Zoë Private/out/to_label/round_1.xlsx",
        "trained with more.txt",
    ):
        assert part in printed
    assert re.search(r"4\d of the 50 words scored are in sentences that the tagger learnt", printed)
    candidates = pd.read_csv(folder / "out/tables/what_helps.csv").candidate.tolist()
    assert candidates[:3] == ["length", "more.txt", "label 1,000 more words"]
    assert_clean(folder / "out")


def test_nothing_that_is_sent_on_names_the_users_folder(asked):
    folder, _ = asked
    for file in filter(Path.is_file, (folder / "out").rglob("*")):
        assert not re.search(rb"Private|fieldwork", file.read_bytes()), file
    whole = (folder / "out/report.html").read_text("utf-8")
    assert "data:image/png" in whole and not re.findall('(?:href|src)="(?!#|data:)[^"]*"', whole)


def test_the_slip_comes_first_and_each_row_is_that_of_the_file(asked):
    out = asked[0] / "out"
    slips = pd.read_csv(out / "tables/likely_slips.csv")
    assert (slips.label[0], slips.suggested[0]) == ("noun", "verb")
    chosen = pd.read_csv(out / "tables/to_label.csv")
    assert chosen.word.is_unique and {"wewek", "zuzek"} & set(chosen.word)
    for table, mark in (slips, "check"), (chosen, "label"):
        for row in table.itertuples():
            cells = openpyxl.load_workbook(out / "to_label" / row.file).active[row.row]
            assert cells[0].value == row.word and mark in [cell.value for cell in cells]


def test_a_second_round_in_a_live_kernel_has_its_report_and_keeps_the_first(asked, scheduler):
    out = asked[0] / "out"
    book = openpyxl.load_workbook(filled := out / "to_label/round_1.xlsx")
    row = next(row for row in book.active.rows if row[4].value == "label")
    row[1].value = "verb"
    book.save(filled)
    content = filled.read_bytes()
    notebook = nbformat.read(*find_notebooks(["18"]), 4)
    given = {"data": filled, "task": "class", "unlabelled": asked[0] / "more.txt", "out": out}
    for name, value in (given | {"quick": 1, "encoder": "none", "scheduler": scheduler}).items():
        edited = re.sub(rf"(?m)^{name} = \S+", f"{name} = {str(value)!r}", notebook.cells[1].source)
        notebook.cells[1].source = edited
    nbclient.execute(notebook, kernel_manager_class=OwnPython, kernel_name="python3")

    assert filled.read_bytes() == content and (out / "taggers/best.tagger").exists()
    assert [path.name for path in out.glob("earlier/*/notebooks/*")] == [
        "18_what_to_label_next.ipynb"
    ]
    assert "On mine.tsv" in (out / "report.html").read_text("utf-8")
    shown = json.dumps(notebook, ensure_ascii=False)
    assert f"go on from {out}/to_label/round_2.xlsx" in shown and f"{out}/report.html" in shown
    assert "Read round_1.xlsx as columns" in notebook.cells[2].outputs[-1].data["text/html"]
    counts = [load_corpus(out / f"to_label/round_{n}.xlsx")["class"].count() for n in (1, 2)]
    assert counts == [load_corpus(asked[0] / "mine.tsv")["class"].count() + 1] * 2
    assert "Open out/to_label/round_2.xlsx" in (out / "index.html").read_text("utf-8")
    whole = (out / "report.html").read_text("utf-8")
    assert "Which labels look like slips?" in whole and "Private" not in whole


def test_the_page_chooses_as_the_package_does_and_within_its_budget():
    words = invented_corpus(50)
    pool = words.assign(doubt=(words.index * 0.37 % 1).where(words.index % 5 > 0))
    page = definitions("18", at_random=[], by_choice=[])
    assert page.choose_words(pool, 30).equals(choosing.choose_words(pool, 30))
    for choose in page.choose_words, page.choose_sentences:
        chosen = choose(pool, 30)
        assert 28 < len(chosen) <= 30 and pool.doubt[chosen].notna().all()


def test_the_walk_through_ends_in_a_better_tagger(cli, real, scheduler, tmp_path, monkeypatch):
    quicker = {
        "train-tagger": ["--encoder", "none"],
        "run": ["--quick", "--scheduler", scheduler, *SMALL],
    }

    def in_this_process(command, folder):
        program, *arguments = shlex.split(command)
        if program != "compound-study":
            return output_of(command, folder)
        result = cli(*arguments, *quicker.get(arguments[0], []))
        assert result.exit_code == 0, result.stderr
        return result.stdout

    real(load_corpus, "luo")
    monkeypatch.chdir(tmp_path)
    page = follow(tmp_path, in_this_process)
    first, second, third = map(float, re.findall(r"tag\taccuracy\t(\S+)", page))
    assert third > second > first + 2 and '"ringo", ","' in page
    assert "all-languages" in (tmp_path / "advice/tables/what_helps.csv").read_text("utf-8")
