"""Token files of the kinds that people have: each is read rightly, or refused with its cause."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import conllu
import pandas as pd
import pytest

from compound_lib import load_corpus
from compound_lib.errors import InputError
from compound_lib.tagging.corpora import label_columns, split_files
from compound_lib.tagging.formats.output import as_conllu
from compound_lib.tagging.formats.token_file import FIELDS
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.sentences import sentences_of

WORDS = [("Ada", "King", "saw", "Rome", "."), ("#rain", "in", "San", "Luis", "Obispo"), ("No", "#")]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O", "O", "O", "B-LOC", "I-LOC", "I-LOC", "O", "O"]


def laid_out(row, top="", before="", spell=str, gap="\n"):
    tags = iter(TAGS)
    blocks = [
        before.format(s=s)
        + "".join(
            row.format(s=s, i=i, w=w, t=spell(next(tags)), first=s if i == 1 else "") + "\n"
            for i, w in enumerate(words, 1)
        )
        for s, words in enumerate(WORDS, 1)
    ]
    return top + gap.join(blocks)


def json_lines():
    tags = iter(TAGS)
    rows = ({"id": 1, "tokens": s, "ner_tags": [next(tags) for _ in s]} for s in WORDS)
    return "\n".join(map(json.dumps, rows))


PAIR, PLUS = "{w}\t{t}", "# global.columns = ID FORM UPOS MY:NE MISC\n"
READ = {
    "mark last": laid_out(PAIR, spell=lambda t: "-".join(reversed(t.split("-")))),
    "underscores": laid_out("{w} {t}", spell=lambda t: t.replace("-", "_")),
    "lower-case marks": laid_out(PAIR, spell=lambda t: t[0].lower() + t[1:]),
    "zero for O": laid_out(PAIR, spell=lambda t: "0" if t == "O" else t),
    "M for I": laid_out(PAIR, spell=lambda t: t.replace("I-", "M-")),
    "I-O": laid_out(PAIR, spell=lambda t: "I-O" if t == "O" else t),
    "bare types": laid_out(PAIR, spell=lambda t: t[-3:]),
    "blank for O": laid_out("{w},{t}", "word,entity\n", spell=lambda t: t * (t != "O")),
    "dashed ids": laid_out("{s}-{i}\t{w}\t{t}"),
    "source lines": laid_out("{i}\t{w}\t{t}\tO", before="#\tpaper/{s}\t[2020]\t\n"),
    "id comments": laid_out("{w} _ _ {t}", before="# id a{s}\tdomain=news\n"),
    "CoNLL-U Plus": laid_out("{i}\t{w}\t_\t{t}\t_", PLUS),
    "sentence on first word": laid_out("{first},{w},{t}", "Sentence No.,Word,Tag\n", gap=""),
    "documents": laid_out("d{s},1,{w},{t}", "doc_id,sentence_id,word,tag\n", gap=""),
    "a stray empty row": laid_out("{s},{w},{t}", "sentence,word,tag\n").replace(
        "1,saw", ",,\n1,saw"
    ),
    "a full-width digit": laid_out("{s},{w},{t}", "sentence,word,tag\n").replace(
        "1,saw", "\uff11,saw"
    ),
    "text header": laid_out(PAIR, "TEXT\tner_tags\n"),
    "colon in header": laid_out(PAIR, "word\tner:coarse\n"),
    "indented": laid_out("\t{w} {t}"),
    "JSON lines": json_lines(),
    "dash for O": laid_out(PAIR, spell=lambda t: "-" if t == "O" else f"{t[2:]}_{t[0]}"),
    "none for O": laid_out(PAIR, spell=lambda t: "None" if t == "O" else t),
    "bare types and a dash": laid_out(PAIR, spell=lambda t: "-" if t == "O" else t[-3:]),
    "ten columns": laid_out("{i}\t{w}\t{t}" + "\tx" * 7, "id\tword\tner\ta\tb\tc\td\te\tf\tg\n"),
    "CoNLL-U under a header": laid_out("{i}\t{w}\t_\t_\t{t}" + "\t_" * 5, "\t".join(FIELDS) + "\n"),
}
REFUSED = {
    "WebAnno": "#FORMAT=WebAnno TSV 3.3\n1-1\t0-3\tAda\tPER[1]\n",
    "holds ids": laid_out("w{s}.{i}\t{w}\t{t}"),
    "starts with 'en:'": laid_out("en:{w}\t{t}"),
    "line 4: 'BLOC'": laid_out(PAIR).replace("B-LOC", "BLOC", 1),
    "global.columns": "1\tAda\t_\tX\t_\t_\t0\troot" + "\t_" * 5,
    "word/TAG": "Ada/PROPN saw/VERB Rome/PROPN ./PUNCT\n",
    "<s>": "<s>\nAda\tX\n</s>\n",
    "#BOS": "#BOS 1\nAda\tX\n#EOS 1\n",
    "holds sentences": "text\tlabels\nAda saw Rome\tB-PER O B-LOC\n",
    "lists": "tokens,tags\n\"['Ada', 'saw']\",\"['B-PER', 'O']\"\n",
    "holds a space": laid_out("{w} {t}").replace("Rome", "New Rome"),
    "space in place": laid_out(PAIR).replace("Rome\t", "Rome "),
    "tags where its words": laid_out("{t}\t{w}"),
    "all one sentence": "Ada\tX\n.\tY\n" * 5,
    "numbers in tags": '{"tokens": ["Ada", "saw"], "tags": [1, 0]}',
    "numbers in label": "word,label\nAda,1\nsaw,0\n",
    "'x' is no entity tag": laid_out(PAIR, spell=lambda t: "x" if t == "O" else t),
    "line 3, column 2: #NAME": "a\tX\nb\tY\nc\t#NAME?\n",
    "2 holds sentences.*whole texts": "id,review,y\n1,It is ok,a\n2,I do go,b\n3,So we go,b\n",
    "whole texts": "mood,review\ngood,It was fine\nbad,I left early\nbad,Do not go\n",
    "column 1 holds sentences": "text\tlabel\nDogs bark\tN V\nCats purr\tN V\n",
    "column 2 holds sentences": "label\ttext\nA\t我今天去学校。\nB\t他喜欢喝茶。\n",
    "column 1 hold lists": "tokens\ttags\n[Ada, saw]\t[N, V]\n[We, left]\t[P, V]\n",
    "line 1: the cells of": '{"tokens": [["Ada", "saw"]], "tags": [["N", "V"]]}',
    "'luo' in row after row": laid_out("luo\t{w}\t{t}"),
    "numbers in ner_tags": '{"tokens": ["Ada", "saw"], "ner_tags": [1, 0]}',
    "line 2: expected a JSON": '{"tokens": ["a"], "tags": ["X"]}\n{"tokens": ["a"], "tags": []}',
}


def assert_right(corpus):
    assert sentences_of(corpus) == WORDS
    assert TAGS in [corpus[column].tolist() for column in label_columns(corpus)]


@pytest.mark.parametrize("kind", READ)
def test_it_is_read_as_a_clean_file_is(kind, tmp_path):
    (path := tmp_path / "mine").write_text(READ[kind], "utf-8")
    assert_right(load_corpus(path))


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause, tmp_path):
    (path := tmp_path / "mine").write_text(REFUSED[cause], "utf-8")
    with pytest.raises(InputError, match=cause) as refusal:
        load_corpus(path)
    assert "--read-as" not in str(refusal.value)


def test_a_workbook_and_a_packed_file(tmp_path):
    (packed := tmp_path / "mine.tsv.gz").write_bytes(gzip.compress(laid_out(PAIR).encode()))
    assert_right(load_corpus(packed))
    rows = pd.DataFrame(
        x.split("\t") for x in laid_out(PAIR, "Word\tTag\n", gap="\t\n").splitlines()
    )
    with pd.ExcelWriter(book := tmp_path / "mine.xlsx") as sheets:
        for name in "one", "two":
            rows.to_excel(sheets, sheet_name=name, header=False, index=False)
    assert_right(load_corpus(f"{book}#two"))
    with pytest.raises(InputError, match="#SHEET. It has one, two"):
        load_corpus(book)


def test_the_user_can_name_the_words(tmp_path):
    (path := tmp_path / "mine").write_text(REFUSED["holds ids"])
    assert_right(load_corpus(path, words=2))


def test_labels_that_are_no_entities_stay_and_are_composed(tmp_path):
    (path := tmp_path / "mine").write_text(
        "i\tO\nsaw\tV\nit\tE\n\na\tJME\u0301NO\nb\tJMÉNO\n", "utf-8"
    )
    assert load_corpus(path).tag.tolist() == ["O", "V", "E", "JMÉNO", "JMÉNO"]


def test_splits_come_from_a_column_or_from_whole_parts_of_file_names(tmp_path):
    (path := tmp_path / "mine").write_text("word,tag,split\na,X,train\nb,Y,val\nc,X,Test\n")
    assert load_corpus(path).split.tolist() == ["train", "dev", "test"]
    for name in "devanagari.train.txt", "devanagari_dev.txt", "latest.txt":
        (tmp_path / name).write_text("a\tX\n")
    assert load_corpus(tmp_path).split.tolist() == ["train", "dev"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("“Well,” said ng'ombe (3.5 km).", "“ Well , ” said ng'ombe ( 3.5 km ) ."),
        ("Mr. Smith is well-known .", "Mr. Smith is well-known ."),
        ("यह घर है।", "यह घर है ।"),
    ],
)
def test_punctuation_is_split_off_unless_the_text_is_tokenised(line, words, tmp_path):
    (path := tmp_path / "text").write_text(line, "utf-8")
    file = read_tokens(path, ["X"])
    assert file.words.tolist() == words.split()
    assert f"# text = {line}\n" in as_conllu(file, {"upos": ["X"] * len(file.words)})


def test_what_we_write_passes_the_format_level_of_uds_validator(tmp_path):
    written = ""
    for text in "Well, it works.\n", READ["id comments"], READ["JSON lines"]:
        (path := tmp_path / "text").write_text(text, "utf-8")
        file = read_tokens(path, TAGS)
        written += as_conllu(file, {name: ["X|Y"] * len(file.words) for name in ("xpos", "misc:a")})
    path.write_text(written, "utf-8")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "1", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "PASSED" in done.stdout + done.stderr, done.stderr
    assert set(load_corpus(path)["misc:a"]) == {"X|Y"}


def test_a_treebank_is_read_as_the_conllu_library_reads_it(real):
    path = real(split_files, "ta-ud2")["dev"]
    theirs = [w for s in conllu.parse(path.read_text("utf-8")) for w in s if type(w["id"]) is int]
    ours = load_corpus(path)[["word", "upos", "deprel"]].to_numpy().tolist()
    assert ours == [[word["form"], word["upos"], word["deprel"]] for word in theirs]
