"""The file of a round: a new one with the user's corpus, new sentences and our marks."""

import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import conllu
import openpyxl
import pandas as pd
import pytest

from compound_lib import InputError, load_corpus, open_question
from compound_lib.study.tagging import loading

pytestmark = pytest.mark.usefixtures("in_folder")
TEXT = """Goats eat the maize. The old judge reads reports. Rain falls on tin roofs.
15
=========
Kofi mends #nets daily. We sold \x02five =hens.
https://example.org/a?b=1
<div class="post">
Chapter one, page 1
Chapter one, page 2
Chapter one, page 3
Dogs bark.
Goats eat the maize.
"""
TREEBANK = """# newdoc id = d1
# sent_id = a
# text = Dogs bark.
1\tDogs\tdog\tNOUN\tn\tNumber=Plur\t2\tnsubj\t2:nsubj\tGloss=dog.PL
2\tbark\tbark\tVERB\tv\tMood=Ind\t0\troot\t0:root\tSpaceAfter=No
3\t.\t.\tPUNCT\tp\t_\t2\tpunct\t2:punct\t_

# sent_id = b
# text = It's cold.
1-2\tIt's\t_\t_\t_\t_\t_\t_\t_\t_
1\tIt\tit\tPRON\tn\tNumber=Sing\t3\tnsubj\t_\t_
2\t's\tbe\tAUX\tv\tMood=Ind\t3\tcop\t_\t_
2.1\tis\tbe\tAUX\tv\t_\t_\t_\t3:cop\t_
3\tcold\tcold\tADJ\ta\tDegree=Pos\t0\troot\t_\tSpaceAfter=No
4\t.\t.\tPUNCT\tp\t_\t3\tpunct\t_\t_

"""
WORDS = [
    ["Dogs", "n"],
    ["bark", "v"],
    [".", "p"],
    ["It", "n"],
    ["is", "v"],
    ["cold", "a"],
    [".", "p"],
]


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text").write_text(TEXT, "utf-8")


def opened(data, task, **others):
    given = {"data": data, "task": task, "unlabelled": "text", "encoder": "none"}
    return open_question("q", **given | others).labelling()


def ask(labelling, sentences=2, slips=(1,)):
    """The first open sentences are chosen, and the second word is doubted."""
    pool = labelling.pool[labelling.pool.is_open]
    chosen = pool.index[pool.sentence.isin(pool.sentence.unique()[:sentences])]
    suggested = pd.DataFrame("n", labelling.pool.index, labelling.tasks)
    slips = pd.DataFrame({"task": labelling.tasks[0], "suggested": "other"}, list(slips))
    return labelling.save(chosen, suggested, slips, None)


def sentences(labelling):
    words = labelling.pool[labelling.pool.is_open]
    return words.groupby("sentence", sort=False).word.agg(" ".join).tolist()


def test_the_pool_has_no_junk_and_no_sentence_twice():
    Path("mine.conllu").write_text(TREEBANK)
    found = sentences(opened("mine.conllu", "upos"))
    assert [text.split()[0] for text in found] == ["Goats", "The", "Rain", "Kofi", "We"]


def test_a_treebank_is_whole_after_three_rounds():
    Path("mine.conllu").write_text(TREEBANK)
    data = "mine.conllu"
    for number in 1, 2, 3:
        labelling = opened(data, "xpos,feats,lemma")
        saved = ask(labelling)
        assert saved.data == f"to_label/round_{number}.conllu" and "XPOS" in saved.fields
        data = saved.data
        lines = Path(data).read_text().split("\n")
        for index, row in saved.rows.items():
            assert lines[row - 1].split("\t")[1] == labelling.pool.word[index]
        assert lines[4].endswith("ToDo=checked" if number > 1 else "ToDo=check|SuggestedXPOS=other")
        assert load_corpus(data).xpos.count() == labelling.labels.xpos.count()
        for at, cells in enumerate(line.split("\t") for line in lines):
            if "ToDo=label" in cells[-1]:
                assert cells[-1].count("=n") == 3
                cells[1:6] = cells[1].replace("maize", "corn"), "x", "_", "n", "Number=Sing"
                lines[at] = "\t".join(cells)
        Path(data).write_text("\n".join(lines))
    text = Path(data).read_text()
    assert text.replace("|ToDo=checked", "").startswith(TREEBANK)
    ids = [sentence.metadata["sent_id"] for sentence in conllu.parse(text)]
    assert len(ids) == len(set(ids)) == 7 and sentences(opened(data, "xpos")) == []


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["My field notes"])
    book.active.append(["sentence", "word", "number", "gloss", "split"])
    for at, (word, tag) in enumerate([*WORDS, ["Yes", "a"]]):
        name = "s1" if at < 3 else "s2" if at < 7 else "s3"
        book.active.append([name, word, tag, f"g{at}", "test" if at == 7 else "train"])
    book.active["B3"].font = openpyxl.styles.Font(bold=True)
    book.active["D4"].comment = openpyxl.comments.Comment("ask Ama", "me")
    book.create_sheet("speakers").append(["Ama", 61])
    book.save("mine.xlsx")
    return [*book.active.values]


def fill(path, column, tag, leave=()):
    book = openpyxl.load_workbook(path)
    for row in book.worksheets[0].rows:
        values = [cell.value for cell in row]
        if "label" in values and not set(leave) & set(values):
            row[column].value = tag
    book.save(path)


def test_a_workbook_is_whole_after_three_rounds():
    before, data = workbook(), "mine.xlsx#Sheet"
    for _ in range(3):
        labelling = opened(data, "number")
        saved = ask(labelling)
        data = saved.data
        sheet = openpyxl.load_workbook(saved.file).active
        assert [sheet.cell(row, 2).value for row in saved.rows] == [
            *labelling.pool.word[saved.rows.index]
        ]
        fill(saved.file, 2, "n")
    book = openpyxl.load_workbook(saved.file)
    assert [row[:5] for row in book.active.values][: len(before)] == before
    assert book.active["B3"].font.bold and book.active["D4"].comment.text == "ask Ama"
    assert book.sheetnames == ["Sheet"] and book.active.freeze_panes.startswith("A")
    corpus = load_corpus(data)
    assert list(corpus)[4:] == ["number", "gloss"] and corpus.number.notna().all()
    assert corpus.sentence.nunique() == 8 and (corpus.split == "test").sum() == 1
    assert {"#nets", "five"} <= set(corpus.word)


def marked(saved, mark):
    rows = openpyxl.load_workbook(saved.file).active.values
    return [row for row in rows if mark in row]


def test_only_a_word_that_the_user_marks_is_skipped():
    workbook()
    saved = ask(opened("mine.xlsx#Sheet", "number"))
    fill(saved.file, 2, "n", leave=["maize", "eat", "round_1-2"])
    fill(saved.file, 6, "Skip", leave=["Goats", "the", "maize", ".", "round_1-2"])
    labelling = opened(saved.data, "number")
    assert labelling.skipped == 1 and sentences(labelling)[0] == "maize"
    assert sentences(labelling)[1].startswith("The old judge")
    assert [row[1] for row in marked(ask(labelling, 1), "Skip")] == ["eat"]


def edit(path, change):
    """`change` gets each row's cells by their headings."""
    book = openpyxl.load_workbook(path)
    rows = list(book.active.rows)
    top = next(row for row in rows if "word" in [cell.value for cell in row])
    for row in rows[top[0].row :]:
        change(
            SimpleNamespace(**{h.value.replace(" ", "_"): c for h, c in zip(top, row, strict=True)})
        )
    return book


def through_libreoffice(book, path, soffice):
    Path("typed").mkdir(exist_ok=True)
    book.save(typed := Path("typed", Path(path).name))
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    convert = "--headless", "--convert-to", "xlsx", "--outdir", Path(path).parent
    subprocess.run([soffice, profile, *convert, typed], check=True, capture_output=True)


def test_five_rounds_through_libreoffice_lose_no_label(program):
    Path("text").write_text(
        "".join(f"Sentence {a}{b} has {b}{a} words.\n" for a in "abc" for b in "wxyz")
    )
    workbook()
    data = "mine.xlsx#Sheet"
    typed = {}
    remarks = []
    for number in range(1, 6):
        before = Path(data.partition("#")[0]).read_bytes()
        saved = ask(opened(data, "number"))
        assert Path(data.partition("#")[0]).read_bytes() == before
        remarks.append(" ".join(saved.remarks))
        sheet = openpyxl.load_workbook(saved.file).active
        assert not any(row.hidden for row in sheet.row_dimensions.values())
        assert sheet.auto_filter.ref == f"A2:H{sheet.max_row}" and sheet.sheet_view.pane.ySplit == 2
        (dropdown,) = sheet.data_validations.dataValidation
        assert str(dropdown.sqref) == f"C3:C{sheet.max_row}" and not dropdown.showErrorMessage
        assert dropdown.formula1 == '"a,n,p,v"' or number == 5  # by then the typo was checked
        asked = []

        def label(row, number=number, asked=asked):
            if row.to_do.value != "label":
                row.word.parent.row_dimensions[row.word.row].hidden = number == 2  # a filter
                return
            asked.append(row)
            if number == 2 and len(asked) in (2, 10, 11, 12):  # a gap, and a stop in mid-sentence
                return
            tag = "vv" if (number, len(asked)) == (3, 1) else "n" if number == 1 else "v"
            typed[row.word.row] = tag
            row.number.value = f"={row.suggested.coordinate}" if number == 1 else tag
            row.number.number_format = "General"
            if tag == "vv":
                row.to_do.value = "done"

        book = edit(saved.file, label)
        book.active = book.create_sheet("notes", 0)
        book.active["A1"] = "Ask Ama"
        through_libreoffice(book, saved.file, program("soffice"))
        data = f"{saved.data}#Sheet"
        if number == 4:
            (typo,) = [row for row in sheet.rows if row[2].value == "vv"]
            assert [cell.value for cell in typo[5:7]] == ["v", "check"]
            assert typo[6].comment.text == "done"
    last = ask(opened(data, "number"))
    sheet = openpyxl.load_workbook(last.file).active
    assert len(typed) > 40 and {row: sheet.cell(row, 3).value for row in typed} == typed
    assert load_corpus(last.data).number.count() == len(typed) + 8 and not marked(last, "skip")
    assert sheet["B3"].font.bold and sheet["D4"].comment.text == "ask Ama"
    assert "the sheet speakers" in remarks[0] and "notes; formulas" in remarks[1]
    assert ["vv in row" in said for said in remarks] == [False, False, False, True, False]


def test_tags_typed_under_suggested_are_kept_and_the_round_is_said_to_be_empty():
    workbook()
    saved = ask(opened("mine.xlsx#Sheet", "number"))
    fill(saved.file, 5, "mine")
    with pytest.warns(match="round_1.xlsx brought no labels"):
        again = ask(opened(saved.data, "number"), 1)
    assert "brought no labels" in again.remarks[0]
    assert len(marked(again, "mine")) == len(marked(saved, "mine")) == 11


def test_the_same_request_is_written_once():
    workbook()
    saved = ask(opened("mine.xlsx#Sheet", "number"))
    fill(saved.file, 2, "n")
    begun = Path(saved.file).read_bytes()
    again = ask(opened("mine.xlsx#Sheet", "number"))
    assert again.file == saved.file and Path(saved.file).read_bytes() == begun
    assert "left as it is" in again.remarks[0] and again.rows.equals(saved.rows)
    assert ask(opened("mine.xlsx#Sheet", "number"), 1).file == "to_label/round_2.xlsx"
    question = open_question("q", unlabelled="text", encoder="none")
    forms = pd.Series({"the": 3})
    assert question.ask_for_words(forms) == question.ask_for_words(forms)


def test_a_typo_in_a_first_round_from_a_dictionary():
    Path("list").write_text("goats\tn.\neat\tv.\nmaize\tn.\nreads\tv.\n")
    saved = ask(opened(None, None, word_list="list"), slips=[])
    tags = iter(["n.", "vv.", "det.", "n.", "punct", "det.", "adj.", "n.", "v.", "n.", "punct"])

    def label(row):
        if row.word.value:
            row.tag.value = next(tags)

    edit(saved.file, label).save(saved.file)
    again = ask(opened(saved.data, None, word_list="list"), slips=[])
    assert [row[1:3] for row in marked(again, "check")] == [("vv.", "v."), ("adj.", None)]


def test_many_tags_are_offered_from_a_hidden_sheet_that_is_no_corpus():
    rows = "".join(f"{chr(65 + n % 20)}{n}s\tCase=A{n},B\n" + "\n" * (n % 2) for n in range(40))
    Path("mine").write_text(f"word\tfeats\n{rows}")
    saved = ask(opened("mine", None))
    book = openpyxl.load_workbook(saved.file)
    (dropdown,) = book.active.data_validations.dataValidation
    title, cells = dropdown.formula1.split("!")
    assert len({cell.value for (cell,) in book[title.strip("'")][cells]}) == 40
    assert load_corpus(saved.data).feats.count() == 40


def test_a_workbook_with_no_header_keeps_each_comment_on_its_word():
    book = openpyxl.Workbook()
    for row in [*WORDS[:3], [], *WORDS[3:]]:
        book.active.append(row)
    book.active["A2"].comment = openpyxl.comments.Comment("or a noun", "me")
    book.active["A2"].fill = openpyxl.styles.PatternFill("solid", "FF0000")
    book.active["A2"].hyperlink = "https://example.org"
    book.save("mine.xlsx")
    saved = ask(opened("mine.xlsx", None))
    cell = openpyxl.load_workbook(saved.file).active["A3"]
    assert (cell.value, cell.comment.text, cell.fill.fgColor.rgb) == (
        "bark",
        "or a noun",
        "00FF0000",
    )
    assert saved.remarks == ["These stay behind in mine.xlsx: links."]


def test_a_full_disk_leaves_no_part_of_a_round(monkeypatch):
    Path("mine").mkdir()
    Path("mine/train.conllu").write_text(TREEBANK)
    Path("mine/test.conllu").write_text(TREEBANK.replace("Dogs", "Cats"))
    labelling = opened("mine", "upos")
    usual = Path.write_bytes

    def fills_up(path, content):
        usual(path, content[:20])
        if path.name == "test.conllu":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    with pytest.raises(InputError, match="No space left"):
        ask(labelling)
    assert not list(Path("to_label").iterdir())


def test_columns_of_the_users_own_are_not_taken_for_ours():
    rows = "Dogs\tn\ttale 1\t\nbark\tv\ttale 1\t\n\nIt\t\ttale 2\tAsk Ama\nis\t\ttale 2\t\n"
    Path("mine").write_text(f"word\ttag\tsource text\tTo do\n{rows}")
    saved = ask(opened("mine", "tag"))
    cells = [row[:4] for row in openpyxl.load_workbook(saved.file).active.values]
    assert cells[4:6] == [("It", None, "tale 2", "Ask Ama"), ("is", None, "tale 2", "label")]


def test_a_new_tag_gets_a_warning_and_sorted_rows_are_refused():
    workbook()
    saved = ask(opened("mine.xlsx#Sheet", "number"))
    fill(saved.file, 2, "nn")
    with pytest.warns(match=r"new in this round, or typos: nn \(line 11\)"):
        load_corpus(saved.data)
    pd.read_excel(saved.file, skiprows=1).sort_values("word").to_csv("sorted.csv", index=False)
    with pytest.raises(InputError, match="sorted or moved"):
        load_corpus("sorted.csv")


def lines_of(form, between="\n"):
    rows = [
        form.format(word=w, tag=t, n=at % 3 + 1 if at < 3 else at - 2)
        for at, (w, t) in enumerate(WORDS)
    ]
    return "\n".join(rows[:3]) + f"\n{between}" + "\n".join(rows[3:]) + "\n"


FORMS = {
    "bare": "# collected in May\n" + lines_of("{word} {tag}"),
    "numbered": lines_of("{n}\t{word}\t{tag}"),
    "joined": "word;tag\n" + lines_of("{word};{tag}", "word;tag\n"),
    "control": lines_of("{word}\x02\t{tag}").replace(".\x02", "."),
    "json": "".join(
        json.dumps({"id": 7, "tokens": [w for w, _ in part], "tags": [t for _, t in part]}) + "\n"
        for part in (WORDS[:3], WORDS[3:])
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_other_form_becomes_a_workbook_that_reads_as_it_did(form):
    Path("mine").write_text(FORMS[form])
    saved = ask(opened("mine", None), 5)
    before, after = (load_corpus(Path(name)).iloc[:, 3:] for name in ("mine", saved.data))
    assert after[:7].equals(before) and after.iloc[7:, 1].isna().all()
    assert load_corpus(saved.data).sentence.nunique() == 7
    cells = str([*openpyxl.load_workbook(saved.file).active.values])
    assert all(kept in cells for kept in re.findall("collected in May", FORMS[form]))
    assert ("# id = 7" in cells) == (form == "json")


def test_a_new_sentence_among_entities_marked_alone_is_not_taken_for_one_with_none():
    Path("mine").write_text("word\tner\nAda\tB-PER\nleft\t\n\nSo\t\ndid\t\nOmar\tB-PER\n")
    saved = ask(opened("mine", None))
    assert load_corpus(saved.data).ner.count() == 5
    fill(saved.file, 1, "O", leave=["The", "old", "judge", "reads", "reports", ".", "maize"])
    assert load_corpus(saved.data).ner.count() == 10


def test_the_workbook_of_an_earlier_release_goes_on():
    rows = [["1", "1", "Goats", "n", "n"], ["1", "2", "eat", None, "v"]]
    rows += [["old 1", "1", "Dogs", "n", None], ["old 1", "2", "bark", "v", None]]
    columns = ["sentence", "position", "word", "tag", "suggested"]
    pd.DataFrame(rows, columns=columns).to_excel("round_1.xlsx", index=False)
    after = load_corpus(ask(opened("round_1.xlsx", None)).data)
    assert after.tag[:4].fillna("").tolist() == ["n", "", "n", "v"]
    assert after.sentence.nunique() == 3


def test_a_folder_keeps_its_other_splits():
    Path("mine").mkdir()
    Path("mine/x-train.txt").write_text(FORMS["bare"])
    Path("mine/x-test.txt").write_text("Rain n\nfalls v\non a\ntin n\nroofs n\n. p\n")
    labelling = opened("mine", None)
    assert not any("Rain" in text for text in sentences(labelling))
    assert load_corpus(ask(labelling).data).split.value_counts()["test"] == 6


def test_too_large_a_text_is_refused_before_any_result_moves(monkeypatch):
    Path("mine").write_text(FORMS["bare"])
    given = {"data": "mine", "encoder": "none", "budget": 5, "out": "out"}
    open_question("q", given).table(pd.DataFrame([1]), "mine", "")
    monkeypatch.setattr(loading, "MOST_UNLABELLED", 3)
    with pytest.raises(InputError, match="which is the limit"):
        open_question("q", given, unlabelled="text")
    assert Path("out/tables/mine.csv").exists()
