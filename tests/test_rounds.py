"""The file of a round: the user's corpus, whole, with new sentences and our marks."""

import json
import re
from pathlib import Path

import conllu
import openpyxl
import pandas as pd
import pytest

from compound_lib import InputError, load_corpus, open_question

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
    given = {"data": data, "task": task, "unlabelled": "text", "encoder": "minilm"}
    return open_question("q", **given | others).labelling()


def ask(labelling, sentences=2):
    """The first open sentences are chosen, and the second word is doubted."""
    pool = labelling.pool[labelling.pool.is_open]
    chosen = pool.index[pool.sentence.isin(pool.sentence.unique()[:sentences])]
    suggested = pd.DataFrame("n", labelling.pool.index, labelling.tasks)
    slips = pd.DataFrame({"task": labelling.tasks[0], "suggested": "other"}, [1])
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
        assert "ToDo=check|SuggestedXPOS=other" in lines[4]
        assert load_corpus(data).xpos.count() == labelling.labels.xpos.count()
        for at, cells in enumerate(line.split("\t") for line in lines):
            if "ToDo=label" in cells[-1]:
                assert cells[-1].count("=n") == 3
                cells[1:6] = cells[1].replace("maize", "corn"), "x", "_", "n", "Number=Sing"
                lines[at] = "\t".join(cells)
        Path(data).write_text("\n".join(lines))
    text = Path(data).read_text()
    assert text.replace("|ToDo=check|SuggestedXPOS=other", "").startswith(TREEBANK)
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
    assert [*book["speakers"].values] == [("Ama", 61)]
    corpus = load_corpus(data)
    assert list(corpus)[4:] == ["number", "gloss"] and corpus.number.notna().all()
    assert corpus.sentence.nunique() == 8 and (corpus.split == "test").sum() == 1
    assert {"#nets", "five"} <= set(corpus.word)


def test_a_word_that_is_passed_over_is_skipped_and_those_not_reached_are_asked_again():
    workbook()
    saved = ask(opened("mine.xlsx#Sheet", "number"))
    fill(saved.file, 2, "n", leave=["maize", "round_1-2"])
    labelling = opened(saved.data, "number")
    assert labelling.skipped == 1 and sentences(labelling)[0].startswith("The old judge")
    saved = ask(labelling, 1)
    third = opened(saved.data, "number")
    assert third.pool.word.tolist().count("judge") == 1 and "maize" not in " ".join(
        sentences(third)
    )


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
