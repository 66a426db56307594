"""Lists and texts as people really have them, a tagger with no encoder, and no labels at all."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus, write

from compound_lib import InputError, Tagger, load_corpus
from compound_lib.errors import DataWarning
from compound_lib.tagging import combine, load_text, load_word_list

pytestmark = pytest.mark.filterwarnings("error::compound_lib.errors.DataWarning")
SENTENCES = ["A boat left at noon.", "Nobody saw it go.", "We walked home.", "It came back late."]
WORDS = ["sɛnɛ", "kɛlɛ", "ŋoni", "ng'ambo", "ong'e", "bala", "kolo", "tiga"]


@pytest.fixture
def saved(tmp_path):
    def save(name, lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / name

    return save


def labelled_by(words):
    corpus = invented_corpus(9).drop(columns="length").query("split == 'train'")[:6]
    text = load_text([" ".join(np.roll(WORDS, n)) for n in range(8)], encoder="none")
    train = combine(
        corpus, {"text": text, "list": load_word_list(dict.fromkeys(words, "NOUN"))}
    ).train
    return set(train[train.language == "list"].dropna(subset="pos").word)


@pytest.mark.parametrize("written", ["’", "ʼ", "`", "'\xad"])
def test_any_apostrophe_meets_any_other(written):
    assert labelled_by([word.replace("'", written) for word in WORDS]) == set(WORDS)


@pytest.mark.parametrize(
    ("ours", "theirs", "said"),
    [("aoi", "àóí", "tone marks"), ("ɛŋa", "εηа", r"lookalike.*U\+03B5")],
)
def test_a_spelling_that_hides_matches_is_named(ours, theirs, said):
    with pytest.warns(DataWarning, match=said):
        labelled_by([word.translate(str.maketrans(ours, theirs)) for word in WORDS])


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([f"{word}\t{90 // at}" for at, word in enumerate(WORDS, 1)], "counts"),
        (["word,pos,category", "a,n,food", "b,v,motion"], "'food' in column 3"),
        (["word,pos", "ba1,n", "ba2,v", "ko,n"], "homograph number"),
        (["word,pos", '"ba, bo",n', "ko/ku,v", "ti,n"], "several spellings"),
    ],
)
def test_a_list_that_holds_something_else(saved, lines, said):
    with pytest.raises((InputError, DataWarning), match=said):
        load_word_list(saved("list.csv", lines))


@pytest.mark.parametrize(
    ("lines", "right"),
    [
        (["word,note,pos", 'ba,"1. x', '2. y",n', "ko,z,v"], [["ba", "n"], ["ko", "v"]]),
        (["ba\tbat\tN;PL\tba|t"], [["bat", "N"], ["bat", "PL"]]),
        (["word,class", "ba,1", "ko,14"], [["ba", "1"], ["ko", "14"]]),
        (["word,class 1,class 2", "ba,n,v"], [["ba", "n"], ["ba", "v"]]),
    ],
)
def test_a_list_that_is_simply_read(saved, lines, right):
    assert load_word_list(saved("list.csv", lines)).entries.to_numpy().tolist() == right


def test_a_large_paradigm_is_no_column_of_glosses(saved):
    lines = [f"ba\tba{chr(97 + a)}{chr(97 + b)}\tV;T{a};P{b}" for a in range(7) for b in range(7)]
    assert len(load_word_list(saved("forms.tsv", lines))) == 49


@pytest.mark.parametrize(
    ("name", "line", "said"),
    [
        ("a.txt", "GEN 1:{n} {text}", "verse"),
        ("a.txt", "\\v {n} {text}", "markup"),
        ("a.srt", "{n}\n00:00:0{n},000 --> 00:00:09,000\n{text}\n", "markup"),
        ("a.csv", "a{n},{text}", "columns"),
        ("a.txt", "The_DT dog_NN ran_VBD ._.", "word_TAG"),
        ("a.txt", "<?xml version='1.0'?>", "XML"),
        ("a.eaf", "{text}", "ELAN"),
        ("a.docx", "{text}", "Word"),
    ],
)
def test_a_text_that_holds_something_else(saved, name, line, said):
    path = saved(name, [line.format(n=n, text=text) for n, text in enumerate(SENTENCES, 1)])
    with pytest.raises(InputError, match=said):
        load_text(path, encoder="none")


def test_line_numbers_and_soft_hyphens_are_no_part_of_raw_text(saved):
    lines = [f"{n}\t" + text.replace("body", "\xadbody") for n, text in enumerate(SENTENCES, 1)]
    found, clean = (
        load_text(x, encoder="none").words.word for x in (saved("a.txt", lines), SENTENCES)
    )
    assert found.tolist() == clean.tolist()


@pytest.mark.parametrize(
    "lines",
    [
        ["ref,word,tag", "Mk 1,a,X", ",b,Y", ",c,Y", "Mk 2,d,X", ",e,Y", ",f,Y"],
        ["s1,a,X", ",b,Y", ",c,Y", "s2,d,X", ",e,Y", ",f,Y"],
        ["story,sentence,word,tag", *(f"{'pq'[w > 'c']},1,{w},X" for w in "abcdef")],
        ["sentence,word,tag", "1,a,X", "1,b,Y", "1,c,Y", "# newdoc", "1,d,X", "1,e,Y", "1,f,Y"],
    ],
)
def test_ids_and_documents_divide_sentences(saved, lines):
    corpus = load_corpus(saved("mine.csv", lines))
    assert corpus.groupby("sentence", sort=False).word.sum().tolist() == ["abc", "def"]


def test_with_no_encoder_nothing_is_fetched_and_tag_keeps_soft_hyphens(
    cli, saved, tmp_path, monkeypatch
):
    monkeypatch.setattr("compound_lib.encoders.encoder.hub_file", None)
    monkeypatch.setattr("compound_lib.encoders.encoder.exact_name", None)
    mine = write(tmp_path / "mine.tsv", english_corpus(40), "pos", "ner", header=True)
    text = saved("text.txt", ["Peter mis\xadses Rome today.", *SENTENCES])
    listed = saved("list.csv", ["boat,NOUN", "home,NOUN", "left,VERB"])
    given = "--task", "pos", "--task", "ner", "--text", text, "--word-list", listed
    trained = cli(
        "train-tagger", "--train", mine, *given, "--encoder", "none", "--out", tmp_path / "t"
    )
    assert "% of your text" in trained.stderr
    assert (
        "Peter\tPROPN\tB-PER\nmis\xadses\tVERB"
        in cli("tag", tmp_path / "t", text, "--format", "columns").stdout
    )
    with pytest.raises(InputError, match="no encoder"):
        Tagger("none", fine_tune=True).fit(english_corpus(9), "pos")


def test_a_lemma_that_is_a_headword_is_preferred():
    rng = np.random.default_rng(0)
    stems = pd.Series(["".join(rng.choice([*"bdelmnru"], 5)) for _ in range(600)])
    lemmas = stems + rng.choice([*"ao"], 600)  # which, the word does not show
    corpus = pd.DataFrame({"sentence": stems.index // 4, "word": stems + "is", "lemma": lemmas})
    taggers = [
        Tagger("none").fit(corpus[:300], "lemma", word_list=own)
        for own in (None, dict.fromkeys(lemmas, "n"))
    ]
    alone, helped = (tagger.score(corpus[300:], "lemma") for tagger in taggers)
    assert alone < 0.7 and helped > 0.9


def test_marks_and_numbers_need_no_entry_whatever_the_classes_are_called():
    nouns = ["balubalo", "kemukelo", "munamuno", "ledaledo"]
    text = [f"{a} ranis {n} {b} ." for n, (a, b) in enumerate(permutations(nouns, 2))]
    listed = dict.fromkeys(nouns, "n") | {"ranis": "v", "tu": "num."}
    tagger = Tagger("none").fit(text=text, word_list=listed)
    (tags,) = tagger.predict([["balubalo", "ranis", "77", "kemukelo", "."]])
    assert tags == ["n", "v", "num.", "n", "PUNCT"]


def test_a_source_needs_no_corpus_and_a_list_corrects_it(cli, saved, tmp_path):
    words = invented_corpus(100)
    source = write(tmp_path / "source.tsv", words, "pos")
    text = saved("text.txt", [f"ka {word}o {word}ez" for word in ("balu", "kemu", "runa", "dela")])
    listed = saved("list.csv", [f"{word}ez,verb" for word in ("balu", "kemu", "runa")] + ["ka,det"])
    for more in [], ["--word-list", listed], ["--word-list", listed, "--text", text]:
        said = cli(
            "train-tagger", "--also", source, *more, "--encoder", "none", "--out", tmp_path / "t"
        )
        assert "There is no score" in said.stdout, said.stderr
        (tags,) = Tagger.load(tmp_path / "t").predict([["ka", "baluo", "baluez"]])
        assert tags[:2] == ["DET", "NOUN"] and (tags[2] == "VERB" or not more)
    with pytest.raises(InputError, match="must be the source's tags"):
        Tagger("none").fit(also=[(words, "pos")], word_list={"ka": "article"})
    with pytest.raises(InputError, match="only with a list"):
        Tagger("none").fit(also=[(words, "pos")], text=["ka balo"])
