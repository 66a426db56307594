"""Raw text, word lists and dictionaries as sources."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from corpora import english_corpus, write
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.pages import definitions
from compound_lib import InputError, Tagger, load_corpus
from compound_lib.jobs.keys import digest
from compound_lib.tagging import Frozen, combine, load_text, load_word_list
from compound_lib.tagging.formats.word_lists import read_word_list
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.lexicon import methods

RNG = np.random.default_rng(0)
STEMS = list(dict.fromkeys("".join(RNG.choice([*"bdelmnrua"], 6)) for _ in range(240)))
CLASSES = {"NOUN": STEMS[::2], "VERB": STEMS[1::2]}
LIST = {word: tag for tag, words in CLASSES.items() for word in words} | {"ka": "DET", "to": "PART"}


def language(sentences, split, marked):
    """Spelling tells nothing. If they are `marked`, a noun follows `ka` and a verb `to`."""
    rng, rows = np.random.default_rng([sentences, marked]), []
    for number in range(sentences):
        for tag in rng.choice([*CLASSES], 3):
            marker = {"NOUN": "ka", "VERB": "to"}[tag] if marked else rng.choice(["ka", "to"])
            for word in str(marker), str(rng.choice(CLASSES[tag])):
                rows.append(("xx", f"{split}{number}", split, word, LIST[word]))
    return pd.DataFrame(rows, columns=["language", "sentence", "split", "word", "pos"])


CORPUS = pd.concat([language(15, "train", False), language(60, "test", False)], ignore_index=True)
RAW = language(600, "raw", True).groupby("sentence").word.agg(" ".join).tolist()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def score(tiny_encoder):
    learner = Frozen(ContextVectors.of(tiny_encoder))

    def score(setup):
        is_open_class = setup.test.gold.isin(CLASSES)
        return (learner.fit(setup).tag(setup.test) == setup.test.gold)[is_open_class].mean()

    return score


def test_each_source_teaches_what_the_sentences_cannot_and_its_control_does_not(
    score, tiny_encoder
):
    text = load_text(language(5000, "raw", True), CORPUS)
    dictionary = load_word_list({word: f"class of {tag.lower()}s" for word, tag in LIST.items()})
    assert score(combine(CORPUS)) < 0.7
    for sources in {"a": text}, {"a": dictionary}, {"a": text, "b": load_word_list(LIST)}:
        setup = combine(CORPUS, sources)
        assert score(setup) > 0.8 and score(setup.shuffled(0)) < 0.7, sources


def test_a_wrong_list_does_no_harm(score, tiny_encoder):
    text = {"text": load_text(RAW, CORPUS, encoder=tiny_encoder)}
    by_chance = load_word_list(pd.Series(RNG.choice([*CLASSES], len(STEMS)), STEMS))
    assert score(combine(CORPUS, text | {"list": by_chance})) > score(combine(CORPUS, text)) - 0.04
    swapped = load_word_list(pd.Series(LIST).replace({"NOUN": "VERB", "VERB": "NOUN"}))
    with pytest.warns(match="disagrees with most of your tagged words"):
        assert not combine(CORPUS, {"list": swapped}).train.source.any()


def test_scored_sentences_leave_the_text_however_they_are_cut():
    held_out = ["The", "old", "judge", "did", "n't", "read", "the", "long", "report", "."]
    test = pd.DataFrame({"word": held_out, "sentence": "t", "split": "test", "pos": "X"})
    corpus = pd.concat([CORPUS, test.assign(language="xx")])
    leaked = [
        "THE OLD JUDGE didn’t read the long report",
        "So the old judge didn't read the long report, no",
    ]
    clean, with_leaks = (combine(corpus, {"t": load_text(RAW + more)}) for more in ([], leaked[:1]))
    assert digest(clean.lexicon) == digest(with_leaks.lexicon)
    assert "judge" not in {*load_text([*RAW[:5], *leaked], corpus.assign(split="test")).words.word}


def test_the_saved_tagger_needs_neither_file_and_is_the_estimators(cli, tiny_encoder):
    write(Path("mine"), CORPUS[CORPUS.split == "train"], "pos")
    Path("raw").write_text("\n".join(RAW))
    pd.Series(LIST).to_csv("list.csv", header=False)
    given = "--text", "raw", "--word-list", "list.csv", "--encoder", tiny_encoder
    said = cli("train-tagger", "--train", "mine", *given, "--out", "model")
    assert "listed words of list.csv, in your tags" in said.stderr and "Estimated" in said.stdout
    fitted = Tagger(tiny_encoder).fit(load_corpus("mine"), "tag", text=RAW, word_list=LIST)
    Path("raw").unlink()
    Path("list.csv").unlink()
    loaded, test = Tagger.load("model"), CORPUS[CORPUS.split == "test"]
    assert np.allclose(
        *(np.vstack(each.predict_proba(test)) for each in (loaded, fitted)), atol=0.02
    )
    assert loaded.score(test, "pos") > 0.95 and {"raw", "list.csv"} < {*loaded.sources_.corpus}
    assert STEMS[0].encode() not in Path("model").read_bytes()


def test_the_estimator_needs_no_sentences_and_other_learners_take_no_text(tiny_encoder):
    tagger = Tagger(tiny_encoder).fit(text=RAW, word_list=LIST)
    assert tagger.predict([["to", STEMS[1]]]) == [["PART", "VERB"]]
    with pytest.raises(InputError, match="needs a word list and raw text"):
        Tagger(tiny_encoder).fit(word_list=LIST)
    with pytest.raises(InputError, match="Only the default tagger"):
        Tagger(vectors="none").fit(CORPUS, "pos", word_list=LIST)


@pytest.mark.slow
def test_from_raw_text_and_no_labels_to_a_tagger_and_to_sentences(cli, scheduler, tiny_encoder):
    Path("raw").write_text(" ".join(f"{line.capitalize()}." for line in RAW) + "\n12\n")
    quick = "-p", "unlabelled", "raw", "-p", "encoder", tiny_encoder, "--scheduler", scheduler
    said = cli("run", 18, *quick, "-p", "budget", 300).stdout
    book = openpyxl.load_workbook(path := "results/to_label/words_1.xlsx")
    assert "words_1.xlsx" in said and {book.active[f"A{n}"].value for n in (2, 3, 4)} == {
        "ka",
        "to",
        ".",
    }
    for row in book.active.iter_rows(2, 200):
        row[1].value = LIST.get(row[0].value)
    book.save(path)

    given = "--word-list", path, "--encoder", tiny_encoder, "--out", "model"
    assert "Give --train" in cli("train-tagger", *given).stderr
    assert "There is no score" in cli("train-tagger", *given, "--text", "raw").stdout
    tagger = Tagger.load("model")
    assert tagger.score(language(40, "test", True), "pos") > 0.95
    assert tagger.predict([f"Ka {STEMS[0]}."])[0][-1] == "PUNCT"

    said = cli("run", 18, *quick, "-p", "word_list", path, "-p", "budget", 20).stdout
    assert "round_1.xlsx" in said and len(load_corpus("results/to_label/round_1.xlsx")) == 14


ENTRIES = [["dog", "noun"], ["run", "verb"], ["run", "noun"], ["ice cream", "noun"]]
SAME = {
    "tabs": "dog\tnoun\nrun\tverb\nrun\tnoun\nice cream\tnoun\n",
    "one cell": "My words\n\nHeadword;Gloss;Part of speech\ndog;a;noun\nrun;b;verb, Noun\nice cream;c;noun.\ndog;e;noun\nto;d;\n",  # noqa: E501
    "more columns": "# from May\ndog,noun,\nrun,verb,noun\n,,\nice cream,noun,\n",
    "class first": "POS\tword\nnoun\tdog\nverb/noun\trun\nPOS\tword\nnoun\tice cream\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_list_is_read_as_people_write_it(form):
    Path("list").write_text(SAME[form])
    assert read_word_list(Path("list")).to_numpy().tolist() == ENTRIES


def test_unimorph_and_tags_that_look_like_several():
    Path("list").write_text("go\twent\tV;PST\n\ndog\tdogs\tN;PL\n")
    assert read_word_list(Path("list")).sum(axis=1).tolist() == [
        "wentV",
        "wentPST",
        "dogsN",
        "dogsPL",
    ]
    Path("list").write_text("eats\tS/NP\n,\t,\n")
    assert read_word_list(Path("list"), ["S/NP"])["class"].tolist() == ["S/NP", ","]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dog\ncat\n", "a word and its class on each line"),
        ("dog\tN\ncat N\nrun\tV\n", "line 2: put"),
        ("dog N\ncat N\nice cream N\n", "line 3"),
        ("dog\tN\tchien\nrun\tV\tcourir\n", "line 1: is 'chien' in column 3 another class"),
        ("".join(f"N\t{word}\n" for word in STEMS), "holds no word classes"),
        ("".join(f"{word}\t{word[::-1]}\n" for word in STEMS), "holds no word classes"),
        ("word\ttag\ndog\t\n", "gives no word a class"),
    ],
    ids=range(7),
)
def test_a_list_that_could_be_misread_is_refused(text, message):
    Path("list").write_text(text)
    with pytest.raises(InputError, match=message):
        read_word_list(Path("list"))


WORDS = st.text(
    st.characters(categories=["L", "N", "P"], exclude_characters='#"'), min_size=1, max_size=5
)


@given(
    st.dictionaries(WORDS.map("w{}".format), st.sampled_from(["N", "V"]), min_size=1, max_size=8)
)
def test_any_word_comes_back_with_its_class(entries):
    Path("list").write_text("".join(f"{word}\t{tag}\n" for word, tag in entries.items()), "utf-8")
    expected = pd.Series(entries).rename(lambda word: pd.Series([word]).str.normalize("NFC")[0])
    assert read_word_list(Path("list")).to_numpy().tolist() == [*map(list, expected.items())]


def test_the_page_has_the_packages_method():
    page, text = definitions("20"), language(100, "raw", True)
    assert page.neighbour_vectors(text).equals(methods.neighbour_vectors(text))
    chosen = page.covering_sentences(text, text.word, 60)
    assert chosen.equals(methods.covering_sentences(text, text.word, 60)) and len(chosen) == 60


@pytest.mark.parametrize("with_text", [True, False])
def test_a_list_that_grew_with_the_corpus_does_not_know_the_scored_words(with_text):
    corpus = english_corpus(60).assign(language="xx", split="train").drop(columns="ner")
    corpus["word"] = corpus.word.where(corpus.pos != "VERB", "did" + corpus.sentence.astype("str"))
    corpus.loc[corpus.sentence >= 40, "split"] = "dev"
    listed = load_word_list(dict(zip(corpus.word, corpus.pos, strict=True)))
    text = load_text([f"Anna {stem} Paris" for stem in STEMS], encoder="none")
    with pytest.warns(match="as if it grew with the corpus"):
        kept = set(listed.for_scoring(corpus, text if with_text else None).entries.word)
    assert {"Anna", "."} <= kept and not any(word.startswith("did") for word in kept)


def test_a_list_that_knows_new_text_as_well_is_scored_whole():
    listed = load_word_list(LIST)
    assert listed.for_scoring(CORPUS, load_text(RAW, encoder="none")) is listed


def test_a_list_that_grew_with_the_corpus_does_not_raise_the_estimate(cli, tiny_encoder):
    corpus = language(45, "train", False)
    write(Path("mine"), corpus, "pos")
    corpus[["word", "pos"]].to_csv("list", sep="\t", index=False, header=False)
    estimates = []
    for more in [], ["--word-list", "list"]:
        said = cli(
            "train-tagger", "--train", "mine", "--encoder", tiny_encoder, "--out", "t", *more
        )
        estimates.append(float(said.stdout.partition("accuracy ")[2].partition("%")[0]))
    assert abs(estimates[1] - estimates[0]) < 5 and estimates[1] < 90
