"""A user's loop: ask notebook 17, ask notebook 18, fill in its file, and train again."""

import re
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from corpora import invented_corpus, write
from notebook_tools import assert_clean

from benchmarks.pages import definitions
from benchmarks.walkthrough import follow, output_of
from compound_lib import load_corpus
from compound_lib._errors import InputError
from compound_lib.tagging import _choosing as choosing

SMALL = "-p", "encoder", "minilm"
NEW = ["ka lubo =wewek", "ka 007 zuzek", "ka delis"]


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
    for part in "On mine.tsv", "minilm", "1,000 more words", "50 words of test", "Label these 2":
        assert part in printed
    assert re.search(r"4\d of the 50 words scored are in sentences that the tagger learnt", printed)
    candidates = pd.read_csv(folder / "out/tables/what_helps.csv").candidate.tolist()
    assert candidates[:2] == ["length", "label 1,000 more words"]
    assert_clean(folder / "out")


def test_nothing_that_is_sent_on_names_the_users_folder(asked):
    folder, _ = asked
    for file in filter(Path.is_file, (folder / "out").rglob("*")):
        assert not re.search(rb"Private|fieldwork", file.read_bytes()), file
    whole = (folder / "out/report.html").read_text("utf-8")
    assert "data:image/png" in whole and not re.findall('(?:href|src)="(?!#|data:)[^"]*"', whole)


def test_the_slip_comes_first_and_new_kinds_of_word_are_chosen(asked):
    tables = asked[0] / "out/tables"
    slip = pd.read_csv(tables / "likely_slips.csv").iloc[0]
    assert (slip.sentence, slip.label, slip.suggested) == (7, "noun", "verb")
    chosen = pd.read_csv(tables / "to_label.csv", dtype={"word": "str"})
    assert list(chosen)[:5] == ["sentence", "position", "word", "suggested", "confidence"]
    for row in chosen.itertuples():
        assert NEW[row.sentence - 1].split()[row.position - 1] == row.word.lstrip("'")
    assert chosen.word.is_unique and {"'=wewek", "007", "zuzek"} & set(chosen.word)


def test_only_what_was_filled_in_comes_back_as_a_label(asked, tmp_path):
    folder, before = asked[0] / "out/to_label", load_corpus(asked[0] / "mine.tsv")["class"].count()
    assert load_corpus(folder / "round_1.xlsx")["class"].count() == before
    book = openpyxl.load_workbook(folder / "round_1.xlsx")
    row = next(row for row in book.active.iter_rows(min_row=2) if row[4].value)
    row[3].value = "adverb"
    book.save(tmp_path / "filled.xlsx")
    pd.DataFrame(book.active.values).to_csv(
        tmp_path / "filled.csv", sep=";", header=False, index=False
    )
    text = (folder / "round_1.conllu").read_text("utf-8")
    (tmp_path / "filled.conllu").write_text(
        text.replace("Suggested=", "class=adverb|Suggested=", 1)
    )
    for kind in "xlsx", "csv", "conllu":
        filled = load_corpus(tmp_path / f"filled.{kind}")
        (labels,) = filled.iloc[:, 4:].to_numpy().T
        assert pd.notna(labels).sum() == before + 1
        assert filled.word[labels == "adverb"].tolist() == [row[2].value]

    rows = pd.read_csv(tmp_path / "filled.csv", sep=";", dtype="str")
    rows.sort_values("suggested").to_csv(tmp_path / "sorted.csv", index=False)
    with pytest.raises(InputError, match="sorted or deleted"):
        load_corpus(tmp_path / "sorted.csv")


def test_a_second_round_keeps_the_filled_file_and_moves_the_old_results(cli, asked, scheduler):
    out = asked[0] / "out"
    book = openpyxl.load_workbook(filled := out / "to_label/round_1.xlsx")
    row = next(row for row in book.active.iter_rows(min_row=2) if row[4].value)
    row[3].value = "verb"
    book.save(filled)
    content, given = filled.read_bytes(), ("-p", "unlabelled", asked[0] / "more.txt", "--quick")
    given += "--scheduler", scheduler
    assert cli("run", 18, "--data", filled, *given, *SMALL, "--out", out).exit_code == 0
    assert filled.read_bytes() == content and list(out.glob("earlier/*/taggers/best.tagger"))
    chosen = pd.read_csv(out / "tables/to_label.csv", index_col=[0, 1]).index
    assert len(chosen) == 7 and (int(row[0].value), int(row[1].value)) not in chosen
    assert (
        load_corpus(out / "to_label/round_2.xlsx")["class"].count()
        == load_corpus(filled)["class"].count()
    )


def test_the_page_chooses_as_the_package_does_and_within_its_budget():
    words = invented_corpus(50)
    pool = words.assign(doubt=(words.index * 0.37 % 1).where(words.index % 5 > 0))
    page = definitions("18")
    assert page.choose_words(pool, 30).equals(choosing.choose_words(pool, 30))
    for choose in page.choose_words, page.choose_sentences:
        chosen = choose(pool, 30)
        assert 28 < len(chosen) <= 30 and pool.doubt[chosen].notna().all()


def test_the_walk_through_ends_in_a_better_tagger(cli, real, scheduler, tmp_path, monkeypatch):
    quicker = {
        "train-tagger": ["--encoder", "minilm"],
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
    first, second = map(float, re.findall(r"tag\taccuracy\t(\S+)", page))
    assert second > first + 3 and '"ringo", ","' in page
    assert "all-languages" in (tmp_path / "advice/tables/what_helps.csv").read_text("utf-8")
