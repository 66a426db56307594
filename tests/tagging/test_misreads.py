"""Files that could be misread in silence, and files that other programs must read."""

import datetime
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from corpora import english_corpus
from hypothesis import given
from hypothesis import strategies as st

from compound_lib import (
    CompoundClassifier,
    Tagger,
    gather_results,
    load_compounds,
    load_corpus,
    open_question,
)
from compound_lib.errors import DataWarning, InputError
from compound_lib.tagging.formats.output import as_conllu
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.sources import read_inputs

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="mine"):
    Path(name).write_text(text, "utf-8")
    return Path(name)


def treebank(*sentences):
    """From sentences such as "cats/NOUN/Number=Plur ./PUNCT/_"."""
    row = "{}\t{}\t_\t{}\t_\t{}\t_\t_\t_\t_\n".format
    blocks = (enumerate(sentence.split(), 1) for sentence in sentences)
    return "\n".join("".join(row(at, *word.split("/")) for at, word in own) for own in blocks)


@pytest.mark.parametrize(("task", "plural"), [("feats", "Number=Plur"), ("feats:Number", "Plur")])
def test_a_sentence_with_pos_alone_has_no_label_for_features(task, plural):
    whole = "oh/INTJ/_ cats/NOUN/Number=Plur !/PUNCT/_"
    file = saved(treebank(whole, "dogs/NOUN/_ !/PUNCT/_", "oh/INTJ/_ !/PUNCT/_"))
    labels = load_corpus(file)[task].fillna("no label").tolist()
    assert labels == ["_", plural, "_", "no label", "no label", "_", "_"]


@pytest.mark.parametrize(
    ("first", "asked"),
    [
        ("De\tDET", {"aux": ["de"]}),
        ("De\tINTJ", {"aux": ["de"]}),
        ("Text\tNE", {}),
    ],
)
def test_a_first_word_is_no_header_whatever_the_options(real, first, asked):
    word = first.split()[0]
    file = saved(f"{first}\nkat\tNE\n\nIk\tPRON\n{first}\nhet\tDET\n")
    corpus = real(read_inputs, file, **asked).corpus
    assert sentences_of(corpus) == [(word, "kat"), ("Ik", word, "het")]


@given(st.lists(st.text("\\|pS/=", min_size=1, max_size=5), min_size=3, max_size=3))
def test_any_tag_comes_back_through_misc(tmp_path_factory, tags):
    path = tmp_path_factory.getbasetemp() / "misc"
    path.write_text("a b c")
    path.write_text(as_conllu(read_tokens(path, ["X"]), {"upos": "XXX", "misc:cat": tags}))
    assert read_tokens(path).labels("misc:cat").tolist() == tags


@pytest.mark.parametrize("word", ['עו"ד', ",", "1;2"])
def test_a_spreadsheets_quotes_between_tabs_are_taken_off(word):
    quoted = '"' + word.replace('"', '""') + '"'
    early = "".join(f"w{chr(97 + n % 7)}\tX\nyes\tY\n\n" for n in range(1000))
    assert load_corpus(saved(f"word\ttag\n{early}{quoted}\tZ\n")).word.iloc[-1] == word


def workbook(header, *rows):
    """A cell that is a pair has a value and a format."""
    book = openpyxl.Workbook()
    for number, row in enumerate([header, *rows], 1):
        for column, content in enumerate(row, 1):
            value, form = content if isinstance(content, tuple) else (content, None)
            cell = book.active.cell(number, column, value)
            cell.number_format = form or cell.number_format
    book.save("mine.xlsx")
    return "mine.xlsx"


def test_cells_are_read_as_they_are_shown():
    cells = {"5%": (0.05, "0%"), "007": (7, "000"), "1.50": (1.5, "0.00"), "TRUE": True, "12": 12}
    cells |= {"1,000": (1000, "#,##0"), "9:30": (datetime.time(9, 30), "h:mm"), "rose": "rose"}
    rows = ([cell, "X"] for cell in cells.values())
    assert load_corpus(workbook(["word", "tag"], *rows)).word.tolist() == list(cells)


@pytest.mark.parametrize("lost", [datetime.date(2020, 3, 1), "#NAME?", (5, '"$"0')])
def test_a_cell_whose_text_is_lost_is_named(lost):
    for column, row in ("A", [lost, "X"]), ("B", ["cat", lost]):
        with pytest.raises(InputError, match=f"cell {column}3: the spreadsheet has made this"):
            load_corpus(workbook(["word", "tag"], ["a", "Y"], row))
    for column, row in ("left", [lost, "b", "X"]), ("kind", ["a", "b", lost]):
        with pytest.raises(InputError, match=f"row 3, column `{column}`: the spreadsheet"):
            load_compounds(workbook(["left", "right", "kind"], ["c", "d", "Y"], row))


def test_a_column_of_dates_beside_the_labels_does_no_harm():
    day = datetime.date(2020, 3, 1)
    file = workbook(["word", "tag", "checked"], ["a", "X", day], ["b", "Y", day])
    assert read_inputs(file).corpus.tag.tolist() == ["X", "Y"]


def test_notes_on_two_labellings_are_no_entity_tags_with_an_odd_outside(tmp_path):
    rows = ["Ann B-PER B-PER#O", "Lee I-PER I-PER#O", "ran O O#O", "off O O#O"]
    lines = [f"{n} {row} me".replace(" ", "\t") for n, row in enumerate(rows, 1)]
    (tmp_path / "mine.iob2").write_text("\n".join([*lines, "", *lines]))
    corpus = load_corpus(tmp_path / "mine.iob2")
    assert corpus.entity.tolist() == ["B-PER", "I-PER", "O", "O"] * 2


def test_a_spreadsheets_error_among_the_words_of_a_text_file_is_named():
    with pytest.warns(DataWarning, match="line 1: the word #NAME"):
        corpus = load_corpus(saved("#NAME?\tsuffix\tx\ncat\tnoun\tx\nsat\tsuffix\tx\n"))
    assert len(corpus) == 3


def test_a_compounds_label_is_one_however_its_accent_is_typed(tiny_vectors, sample):
    rows = sample[:20].assign(kind=["be\u0301", "bé", "other", "other"] * 5)
    rows[["left", "right", "kind"]].to_csv("mine.csv", index=False)
    assert set(load_compounds("mine.csv").kind) == {"bé", "other"}
    classifier = CompoundClassifier(vectors=tiny_vectors, encoder="minilm").fit(rows, rows.kind)
    assert classifier.classes_.tolist() == ["bé", "other"]


def test_keep_fills_in_the_words_around_the_marked_entities(cli):
    Tagger("minilm").fit(english_corpus(30), "ner").save("model")
    saved("Anna\tB-LOC\nloves\t_\nRome\t_\n.\t_\n")
    line = json.loads(cli("tag", "model", "mine", "--keep", "--format", "jsonl").stdout)
    assert line["tags"] == ["B-LOC", "O", "B-LOC", "O"]


def test_out_gets_what_would_be_printed_and_replaces_no_input(cli):
    model = STORED / "format_1.tagger"
    text = saved("ka lɛbɔ runis\n")
    assert cli("tag", model, text, "--out", "tagged").stdout == ""
    assert Path("tagged").read_bytes() == cli("tag", model, text).stdout_bytes
    Path("copy").write_bytes(model.read_bytes())
    for out in text, "copy":
        assert "is an input or a saved model" in cli("tag", model, text, "--out", out).stderr
    assert text.read_text("utf-8") == "ka lɛbɔ runis\n"


def test_a_csv_tells_excel_that_it_is_utf_8():
    table = pd.DataFrame({"n": [1]}, pd.Index(["lɛbɔ"], name="word"))
    open_question("q", out="out").table(table, "mine", "")
    assert Path("out/tables/mine.csv").read_bytes() == "\ufeffword,n\nlɛbɔ,1\n".encode()
    assert gather_results("out", "mine").word.tolist() == ["lɛbɔ"]
