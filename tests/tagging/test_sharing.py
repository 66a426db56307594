"""Joining corpora, the one path to a tagger, and corrupted labels."""

import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus, write

from benchmarks.pages import definitions
from compound_lib import Tagger, label_information, load_corpus, open_question
from compound_lib.errors import InputError
from compound_lib.study.tagging.parameters import TaggingParameters
from compound_lib.tagging.corpora import WORDS, subset
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.sentences import sentence_texts, sentences_of
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import lent_words, published_sources, read_inputs

pytestmark = pytest.mark.filterwarnings("ignore::compound_lib.errors.DataWarning")
sharing = definitions(
    "16", most=0, tested=0, given=TaggingParameters(epochs=3), question=open_question("q")
)


def corpus(column, seed=0):
    words = english_corpus(100, seed).assign(language=f"x{seed}")
    words["split"] = np.select([words.sentence < 70, words.sentence < 80], ["train", "dev"], "test")
    return words.assign(sentence=f"{seed}/" + words.sentence.map(str))[[*WORDS, column]]


def test_a_source_loses_the_sentences_that_are_scored():
    main = corpus("pos")
    setup = combine(main, {"copy": main.assign(split="train")})
    kept, scored = setup.train.query("source == 1"), set(sentence_texts(setup.held_out))
    assert set(sentence_texts(kept)) == set(sentence_texts(main)) - scored != set()


def test_a_label_that_only_test_has_gets_no_output():
    main = corpus("pos")
    main.loc[main.index[-1], "pos"] = "NEW"
    assert combine(main).labels("pos").names == ["PROPN", "PUNCT", "VERB"]


def test_the_control_keeps_the_frequencies_of_the_entity_tags_that_are_learnt():
    setup = combine(corpus("ner"), {"more": corpus("ner", 1)})
    real, control = (each.label_ids()[:, 0] for each in (setup, setup.shuffled(0)))
    assert sorted(real) == sorted(control) and (real != control).mean() > 0.2


@pytest.mark.slow
def test_notebooks_16_and_17_and_the_command_train_the_same_tagger(cli, tmp_path):
    # A word's second letter is hard to learn, so any change in training changes some predictions.
    words = invented_corpus(300).query("split == 'train'")
    words = words.assign(pos=words.word.str[1].str.upper())
    part = words.groupby("sentence", sort=False).ngroup()
    write(tmp_path / "train.tsv", words[part < 60], "pos")
    write(tmp_path / "dev.tsv", words[part >= 140], "pos")
    more = str(write(tmp_path / "more.tsv", words[part.between(60, 139)], "pos"))
    main, sources = read_inputs(tmp_path, also=[more])
    dev = main[main.split == "dev"]
    question, vectors = open_question("q", seeds=2, jobs=1), ContextVectors.of("minilm")

    def predicted(learner):
        trial = question.trial(main, sources, learner, controls=False, split="dev")
        return trial.results.where(arm="with more.tsv").dev.groupby("seed").predicted.agg(list)

    first = predicted(Frozen(vectors))
    second = predicted(Frozen(vectors, definitions("17").three_readers))
    given = "--also", more, "--encoder", "minilm", "--seed", 1, "--out", tmp_path / "model"
    cli("train-tagger", "--train", tmp_path, *given)
    third = sum(Tagger.load(tmp_path / "model").predict(sentences_of(dev)), [])
    assert first[1] == second[1] == third != first[0]


def test_a_source_teaches_what_the_corpus_lacks_and_entities_are_scored_by_span():
    main, right = corpus("ner"), corpus("ner", 1)
    sources = {"right": right, "wrong": right.replace({"B-PER": "B-LOC", "I-PER": "I-LOC"})}

    def setup(source):
        return combine(subset(main, train=1), {source: sources[source]})

    learner = Frozen(ContextVectors.of("minilm"))
    results = open_question("q", seeds=1, jobs=1).train(setup, learner, source=["right", "wrong"])
    right_score, wrong_score = results.bootstrap(["source"]).iloc[0]
    assert right_score > wrong_score + 10
    assert results.scores.test.iloc[1] > wrong_score + 5


def test_the_papers_network_passes_over_the_main_task_as_often_with_a_language():
    arms = "alone", "with related"
    assert [sharing.network_of_2016(arm).settings.epochs for arm in arms] == [6, 3]


def test_corruption_moves_mutual_information_alone_and_within_a_tag_not_even_that():
    words = invented_corpus(2000)
    words = words[words.split == "train"].copy()
    corrupted = definitions("12").corrupted
    words["label"] = (words.pos + (words.index % 2).astype("str")).where(words.index % 7 > 0)

    def bits(labels):
        assert labels.isna().equals(words.label.isna())
        return label_information(words.pos, labels)

    steps = pd.DataFrame(bits(corrupted(words.label, share, 0)) for share in (0, 0.3, 0.6, 1))
    assert np.allclose(steps.entropy, steps.entropy[0])
    assert (steps["mutual information"].diff()[1:] < -0.1).all()
    within = corrupted(words.label, 1, 0, within=words.pos)
    assert np.allclose(bits(within), steps.iloc[0]) and (within != words.label).mean() > 0.4


def test_published_sources_share_the_tag_set_and_no_sentence(real, files_read_once):
    danish = subset(real(load_corpus, "da-entities"), train=3000, dev=0, test=0)[[*WORDS, "entity"]]
    assert set(published_sources(1000, like=danish)) == {"sk-entities", "sv-entities"}
    copied = published_sources(1500, like=danish.assign(language="mine"))["da-entities"]
    assert 0 < len(copied) < 6000 and not set(sentence_texts(copied)) & set(sentence_texts(danish))
    own = corpus("pos")
    assert published_sources(100, like=own.assign(pos=own.pos + "!")) == {}


def test_all_languages_pools_every_other_corpus_of_the_same_task(real, files_read_once):
    (pool,) = real(read_inputs, "da-entities", also=["All-Languages"]).sources.values()
    lent = pool.language.value_counts()
    assert set(lent.index) == {"sk-entities", "sv-entities"} and lent.between(3900, 4100).all()
    with pytest.raises(InputError, match="only where a published corpus has your tag set"):
        read_inputs("ta", "deprel", also=["all-languages"])


def test_a_tag_set_is_judged_by_what_it_is_and_not_by_what_a_sample_holds(real, files_read_once):
    gothic = real(read_inputs, "got", also=["de", "all-languages"], words=250)
    assert combine(*gothic).train.language.nunique() >= 50
    danish, sources = read_inputs("da-entities", also=["sv"])
    for seed in range(10):
        setup = combine(subset(danish, seed, train=250, dev=0, test=0), sources)
        assert setup.train.query("source == 1").entity.count() > 19_000


def test_lent_words_come_from_the_cache_as_they_come_from_the_file(real):
    expected = subset(real(read_inputs, "luo").corpus.query("split == 'train'"), train=300)
    for _ in range(2):
        pd.testing.assert_frame_equal(lent_words("luo", "tag", 300), expected)


def test_offline_no_source_is_suggested_and_a_warning_says_why(no_data):
    with pytest.warns(match="only the 0 published"):
        assert published_sources(100, like=corpus("pos")) == {}
