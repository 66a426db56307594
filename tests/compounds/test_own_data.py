import csv
import io
import re
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compound_lib import load_compounds, open_study
from compound_lib.compounds.splits import make_split
from compound_lib.compounds.table import read_unlabelled
from compound_lib.errors import DataWarning, InputError
from compound_lib.files.tables import read_sheets

pytestmark = pytest.mark.filterwarnings("ignore::compound_lib.errors.DataWarning")
CLEAN = (
    "compound,kind,code,split\nnull value,NA,1,train\nolive oil bottle,,2,dev\nnan bread,x,1,test\n"
)
EXPECTED = pd.DataFrame(
    {
        "left": ["null", "olive oil", "nan"],
        "right": ["value", "bottle", "bread"],
        "split": ["train", "dev", "test"],
        "kind": ["NA", None, "x"],
        "code": ["1", "2", "1"],
    },
    dtype="str",
)
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "case": CLEAN.replace("compound,kind", "Compound,KIND").replace("train", "Train"),
    "spaces": CLEAN.replace(",", " , ").replace("olive oil", " olive  oil"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "My compound list, v2\n\n" + CLEAN,
    "line break in a cell": CLEAN.replace("olive oil bottle", '"olive oil\nbottle"'),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "1 beside 1.0": CLEAN.replace("x,1", "x,1.0"),
    "a saved index": EXPECTED.to_csv(),
    "an index saved twice": EXPECTED.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "other names": EXPECTED.to_csv(index=False).replace("left,right,split", "Modifier,Head,set"),
    "joined files": CLEAN.replace("\nnan", "\n\ufeffcompound,kind,code,split\nnan"),
}


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "mine.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_compounds(path, **options)

    return load


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them(load, name):
    pd.testing.assert_frame_equal(load(AS_SAVED[name]), EXPECTED)


def workbook(path, merge=None, swap=(b"", b""), **sheets):
    """`swap` edits the saved XML, to give a formula its value as a spreadsheet program does."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for line in text.splitlines():
            sheet.append(
                [int(cell) if cell.isdigit() else cell or None for cell in line.split(",")]
            )
    if merge:
        sheet.merge_cells(merge)
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(*swap, source.read(name)))
    return path


def test_a_workbook_with_several_tables_needs_a_choice(tmp_path):
    path = workbook(tmp_path / "mine.xlsx", notes="Notes", final="A title\n" + CLEAN)
    pd.testing.assert_frame_equal(load_compounds(path), EXPECTED)
    workbook(path, draft=CLEAN.replace("x", "y"), final=CLEAN)
    with pytest.raises(InputError, match="several sheets: draft, final.*mine.xlsx#final"):
        load_compounds(path)
    pd.testing.assert_frame_equal(load_compounds(f"{path}#Final"), EXPECTED)


def test_formulas_give_their_values_and_merged_cells_fill_their_range(tmp_path):
    path, text = tmp_path / "mine.xlsx", CLEAN.replace(",2,", ",=1+1,")
    workbook(path, "B2:B3", (rb"</f><v ?(/>|></v>)", b"</f><v>2</v>"), data=text)
    pd.testing.assert_frame_equal(load_compounds(path), EXPECTED.fillna("NA"))
    with pytest.raises(InputError, match="cell C3 of data: the formula was saved without"):
        load_compounds(workbook(path, data=text))


def test_formatted_empty_rows_at_the_end_are_not_read(tmp_path):
    empty = "".join(f'<row r="{n}"><c r="A{n}" s="0"/></row>' for n in range(20, 500)).encode()
    path = workbook(
        tmp_path / "mine.xlsx", "", (b"</sheetData>", empty + b"</sheetData>"), data=CLEAN
    )
    pd.testing.assert_frame_equal(load_compounds(path), EXPECTED)
    assert len(list(read_sheets(path)["data"])) < 20


@given(st.integers(0, 4000), st.binary(max_size=4))
def test_a_damaged_workbook_is_read_or_refused(tmp_path_factory, at, damage):
    whole = workbook(path := tmp_path_factory.mktemp("w") / "w.xlsx", data=CLEAN).read_bytes()
    pd.testing.assert_frame_equal(load_compounds(path), EXPECTED)
    path.write_bytes(whole[:at] + damage + whole[at + 2 :])
    with suppress(InputError):
        pd.testing.assert_frame_equal(load_compounds(path), EXPECTED)


CELL = st.text("abé\"',;|=<%\\1", min_size=1, max_size=5)


@given(
    st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_any_cell_survives(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("t") / "t.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["left", "right", "label"], *rows])
    assert load_compounds(path)[["left", "right", "label"]].to_numpy().tolist() == rows


PIECES = [*'\t\n ,;"#1', "left", "right", "compound", "split", "train", "a b", "\ufeff", "\r", "\0"]
HEADERS = st.sampled_from(["", "left,right,kind\n", "compound;kind;split\n", "compound,id,a\n"])


@given(st.binary() | st.tuples(HEADERS, st.lists(st.sampled_from(PIECES)).map("".join)))
@settings(max_examples=300)
def test_any_bytes_give_compounds_or_a_refusal(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("t") / "a_train.conll"
    path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    for read, source in (
        (load_compounds, path),
        (load_compounds, path.parent),
        (read_unlabelled, path),
    ):
        with suppress(InputError):
            assert read(source)[["left", "right"]].notna().all(axis=None)

    if not isinstance(content, bytes):  # inside a cell, the same text is harmless
        word = "x" + "".join(content[1].split()).replace("\0", "") + "x"
        with path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["left", "right", "kind"], ["tea", word, "a"]])
        for read in load_compounds, read_unlabelled:
            assert read(path.with_suffix(".csv")).right.tolist() == [word]


def test_stray_quotes_swallow_no_rows(load):
    found = load('left,right,kind\n"cheese,knife,a\nbread,bin,a\nevening",walk,b\ntea,cup,a\n')
    assert found.right.tolist() == ["knife", "bin", "walk", "cup"]


def test_the_word_compound_in_a_row_makes_no_header(load):
    found = load(",left,right,kind\n0,cheese,knife,a\n1,chemical,compound,b\n")
    assert found.drop(columns="split").to_numpy().tolist() == [
        ["cheese", "knife", "a"],
        ["chemical", "compound", "b"],
    ]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN, "row 2: 'NA' counts as a label of `kind`"),
        (CLEAN.replace(",2,", ",1,"), "`code` has only the label '1'"),
        (CLEAN, "labels of `kind` in test and not in train are never right: x"),
    ],
)
def test_doubtful_labels_get_a_warning(load, content, warning):
    with pytest.warns(DataWarning, match=warning):
        load(content)


def test_free_notes_are_no_label_set(load):
    rows = "".join(f"oak{n},box,{'ab'[n % 2]},seen on page {n // 2}x{n % 3}\n" for n in range(300))
    with pytest.warns(DataWarning, match="`source` .* is no label set"):
        found = load("left,right,relation,source\n" + rows)
    assert len(found) == 300 and list(found) == ["left", "right", "split", "relation"]


def test_a_lone_quote_is_a_word(load):
    assert load('left,right,kind\n",mark,a\noil,well,b\n').left.tolist() == ['"', "oil"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("compound,kind\n", "no compounds"),
        ("compound\nolive oil\n", "no label column"),
        ("a,b\nc,d\n", "no header"),
        ("compound,mood\nThe box came late .,bad\nIt was all fine .,good\n", "holds sentences"),
        ("compound,kind\nolive oil,a\n\nteapot,b\n", "row 4: 'teapot'"),
        ("left,right,kind\nolive,,a\n", "row 2"),
        ("compound,kind,split\nolive oil,a,tset\n", "row 2: split 'tset'"),
        ("compound,kind\nolive oil,a,b\n", "row 2: 'b'"),
        ("compound,kind,Kind\nolive oil,a,b\n", "twice"),
        (b"compound,kind\ncaf\xe9 table,a\n", "line 2: not UTF-8"),
    ],
)
def test_bad_files_are_named_with_the_cause(load, content, cause):
    with pytest.raises(InputError, match=f"mine.csv.*{cause}"):
        load(content)


@pytest.mark.parametrize("limit", ["files.text.MOST_BYTES", "compounds.table.MOST_ROWS"])
def test_size_limits(load, monkeypatch, limit):
    monkeypatch.setattr(f"compound_lib.{limit}", 2)
    with pytest.raises(InputError, match="limit"):
        load(CLEAN)


def test_repeats_are_reported_by_row_and_kept(load):
    rows = "a b,x,train\na b,x,train\nc d,x,train\nc d,y,train\ne f,x,train\nE f,x,test\n"
    with pytest.warns(DataWarning) as caught:
        assert len(load("compound,kind,split\n" + rows)) == 6
    said = " ".join(str(warning.message) for warning in caught)
    assert "duplicates: 'a b' in rows 2, 3" in said
    assert "conflicting labels: 'c d' in rows 4, 5" in said
    assert "a leak between splits: 'e f' in rows 6, 7" in said


def test_made_splits_are_seeded_and_do_not_leak(sample):
    twice = pd.concat([sample, sample.assign(left=sample.left.str.upper())], ignore_index=True)
    split = make_split(twice)
    assert split[: len(sample)].tolist() == split[len(sample) :].tolist()
    assert split.equals(make_split(twice)) and not split.equals(make_split(twice, seed=1))
    assert split.value_counts(normalize=True).round(1).tolist() == [0.7, 0.2, 0.1]

    words = sample.assign(split=make_split(sample, "lexical")).query("split != 'unused'")
    places = words.melt("split", ["left", "right"]).groupby("value").split
    assert places.nunique().max() == 1 and words.split.nunique() == 3


def conll(*compounds):
    return "\n".join(
        "".join(f"{n}\t{w}s\t{w}\tNN\t_\t_\t_\t{label}\n" for n, w in enumerate(words, 1))
        for *words, label in map(str.split, compounds)
    )


def test_a_conll_folder(tmp_path):
    (tmp_path / "a_train.conll").write_text(conll("dog bite X", "cat toy Y"))
    (tmp_path / "b_train.conll").write_text(conll("dog bite P", "cat toy _"))
    loaded = load_compounds(tmp_path, word_form="lemma").fillna("").to_numpy().tolist()
    assert loaded == [["dog", "bite", "train", "X", "P"], ["cat", "toy", "train", "Y", ""]]

    (tmp_path / "b_train.conll").write_text(conll("dog bite P", "cat flap Q"))
    with pytest.raises(InputError, match="b_train.conll, line 4.*must align"):
        load_compounds(tmp_path)
    (tmp_path / "b_train.conll").write_text("1\tdog\n")
    with pytest.raises(InputError, match="b_train.conll, line 1"):
        load_compounds(tmp_path)


def test_a_table_with_only_train_and_test_gets_a_dev_split(sample, tmp_path):
    mine = sample.replace({"split": {"dev": "train"}})
    mine.to_csv(tmp_path / "mine.csv", index=False)
    study = open_study(data=tmp_path / "mine.csv")
    assert (study.compounds.split == "test").equals(mine.split == "test")
    assert (study.compounds.split == "dev").sum() == pytest.approx(
        (mine.split == "train").sum() / 8, abs=3
    )
    assert "no dev split" in study.summary
    assert open_study(data=tmp_path / "mine.csv", folds=2).compounds.equals(study.compounds)
