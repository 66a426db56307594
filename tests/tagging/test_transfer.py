"""Training in one language and testing in another: leaks, shared vectors and statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr

from benchmarks.pages import definitions
from compound_lib import open_question
from compound_lib.encoders.hub import encoder_name
from compound_lib.encoders.lookup import MULTILINGUAL
from compound_lib.errors import InputError
from compound_lib.stats import correlation_bootstrap, interval
from compound_lib.tagging.corpora import load_semantic_tags, load_treebank, subset
from compound_lib.tagging.learners import tagger_job
from compound_lib.tagging.learners.bigru.learner import BiGRU, peak_rate
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.networks import BiGRUSettings
from compound_lib.tagging.setup import combine

auxiliary_tasks, similarity, transfer, carrying = map(definitions, ["12", "13", "14", "15"])


@pytest.fixture(scope="module")
def semantic(real):
    return {language: real(load_semantic_tags, language) for language in ("en", "de", "it", "nl")}


@pytest.fixture(scope="module")
def pairs(real):
    return real(similarity.load_pairs, ["es", "ar"])


def test_translations_of_test_documents_leave_the_english_data(semantic):
    def leaks(english):
        train = english.document[english.split == "train"]
        tests = (semantic[n].query("split == 'test'") for n in ("de", "it", "nl"))
        return [test.document[test.document.isin(train)].nunique() for test in tests]

    without_translations = definitions("15").without_translations
    kept = without_translations(semantic["en"], [semantic[n] for n in ("de", "it", "nl")])
    assert leaks(semantic["en"]) == [271, 455, 485] and leaks(kept) == [0, 0, 0]
    assert len(kept) > 0.8 * len(semantic["en"])


def test_no_held_out_label_reaches_training_or_early_stopping(semantic, real):
    pos = [subset(real(load_treebank, "de"), train=300)]

    def job(english, german):
        setup = carrying.held_out_pair(english, pos, [german])
        return tagger_job(BiGRU(BiGRUSettings("learnt")), setup)

    english, german = semantic["en"], semantic["de"]
    usual = job(english, german)
    assert job(english, german.assign(semantic="other")).key == usual.key
    assert job(english.assign(semantic=english.semantic[::-1].to_numpy()), german).key != usual.key
    labelled = usual.setup.train.groupby("language")[["semantic", "pos"]].count().stack()
    assert set(labelled.index[labelled > 0]) == {("en", "semantic"), ("de", "pos")}
    assert set(usual.setup.dev.language) == {"en"}


def test_a_language_never_met_reads_as_unknown_whatever_its_name():
    def corpus(new):
        rows = [("aa", "train", "X"), ("bb", "train", "Y")] * 300
        rows += [(language, "test", "X") for language in ("aa", "bb", new)]
        table = pd.DataFrame(rows, columns=["language", "split", "pos"])
        return table.assign(sentence=table.index, word="ka")

    def predicted(new):
        model = BiGRU(settings).fit(setup := combine(corpus(new)))
        assert len(model.record["language_vectors"]) == 2
        return model.tag(setup.test).tolist()

    settings = BiGRUSettings("learnt", None, language_vectors=True, epochs=2)
    first = predicted("ab")
    assert first[:2] == ["X", "Y"] and predicted("zz") == first


def test_each_language_gets_its_own_aligned_file(tmp_path):
    for name, text in ("da", "gift 1 0 0\n"), ("en", "gift 0 1 0\n"), ("sv", "gift 0 1\n"):
        (tmp_path / name).write_text(text)
    corpus = pd.DataFrame({"language": ["en", "da", "en"], "word": "gift"})

    def vectors(**files):
        listed = ", ".join(f"{language}={tmp_path / name}" for language, name in files.items())
        return open_question("q", vectors=listed).word_vectors()(corpus)

    assert vectors(Danish="da", EN="en").argmax(axis=1).tolist() == [1, 0, 1]
    for files, message in [
        ({"da": "da"}, "no file for en"),
        ({"da": "da", "en": "sv"}, "must have one size"),
        ({"da": "da", "en": "nowhere"}, "No vector file"),
        ({"da": "da", "Danish": "en"}, "two files"),
        ({"dk": "da"}, "known languages"),
    ]:
        with pytest.raises(InputError, match=message):
            vectors(**files)


def test_likeness_and_its_correlation(real):
    corpora = {n: subset(real(load_treebank, n), train=2000) for n in ("da", "sv", "es", "ta")}
    points = transfer.likeness(corpora)
    danish = points.loc["da"]
    assert (danish.loc["da"] == 1).all() and danish.spelling.is_monotonic_decreasing
    assert np.allclose(points, points.swaplevel().reindex(points.index))
    points["score"] = np.random.default_rng(0).random(len(points))
    apart = points.query("source != target")
    observed = transfer.likeness_draws(points, "score").iloc[0]
    assert observed.spelling == pytest.approx(spearmanr(apart.spelling, apart.score).statistic)


def test_the_pairs_have_the_published_sizes_and_each_side_its_language(pairs):
    sizes = pairs.groupby(["set", "split"]).size()
    assert sizes["benchmark es"].to_dict() == {"train": 5749, "dev": 1500, "test": 1379}
    assert sizes.filter(like="SemEval").tolist() == [250] * 4 and "SemEval en-en" not in sizes
    words = similarity.words_of(pairs[pairs.set.str.startswith("SemEval")])
    assert set(words.language[words.word == "the"]) == {"en"}
    with pytest.raises(InputError, match=r"targets may name .* ar \(Arabic\)"):
        similarity.load_pairs(["sv"])


def test_a_model_trained_on_english_gets_no_other_score(pairs):
    def key(rows):
        def lookup(corpus):
            return np.ones((len(corpus), 2), "float16")

        return similarity.similarity_job(rows, lookup, "en", 1, 0.001).key

    few = pairs.groupby(["set", "split"]).head(5)
    own = (few.set == "benchmark en") & (few.split != "test")
    assert key(few.assign(gold=few.gold.where(own, 9))) == key(few) != key(few.assign(gold=9))


def test_a_centred_score_does_not_depend_on_the_other_test_pairs(pairs):
    def lookup(corpus):
        return np.random.default_rng(0).random((99, 8))[corpus.word.str.len()]

    few = pairs.groupby(["set", "split"]).head(6)
    fewer = few.drop(few.query("split == 'test'").index[::2])
    whole, part = (similarity.untrained(rows, lookup, True).predicted for rows in (few, fewer))
    assert np.allclose(whole[part.index], part)
    assert not np.allclose(whole, similarity.untrained(few, lookup, False).predicted)


def test_a_source_does_not_raise_the_learning_rate():
    def rate(epochs, *languages):
        return peak_rate(np.repeat(range(len(languages)), languages), BiGRUSettings(epochs=epochs))

    assert rate(6, 250, 4000) == rate(12, 250) == rate(6, 4000, 4000)


def test_the_sentence_encoder_reaches_its_published_score(pairs):
    spanish = pairs[pairs.set == "SemEval es-es"]
    scored = similarity.whole_sentences(spanish, ContextVectors.of(encoder_name(MULTILINGUAL)))
    assert 100 * pearsonr(scored.gold, scored.predicted).statistic == pytest.approx(85.3, abs=1)


def test_correlations_are_means_over_seeds_and_their_resamples_are_paired():
    rng = np.random.default_rng(0)
    gold = rng.normal(size=200)
    runs = [gold + rng.normal(size=200) for _ in range(3)]
    table = pd.concat(
        pd.DataFrame({"model": model, "seed": seed, "gold": gold, "predicted": scale * run})
        for model, scale in (("a", 1), ("b", 2))
        for seed, run in enumerate(runs)
    )
    draws = correlation_bootstrap(table, ["model"])
    scores = interval(draws).xs("a", level="model")
    for name, reference in ("Pearson", pearsonr), ("Spearman", spearmanr):
        expected = 100 * np.mean([reference(gold, run).statistic for run in runs])
        assert scores["mean"][name] == pytest.approx(expected)
        assert scores.low[name] < 70.7 < scores.high[name]  # 1 / √2 in the population
        assert np.allclose(draws[name, "a"], draws[name, "b"])


@pytest.mark.parametrize(
    ("languages", "claims", "p"), [(1, 1, 1), (3, 1, 0.25), (6, 1, 0.03125), (6, 6, 0.1875)]
)
def test_p_is_at_least_the_chance_that_the_languages_agree_on_any_claim(languages, claims, p):
    cells = [(n, grain, 1 + n / 100) for n in range(languages) for grain in range(claims)]
    gains = pd.DataFrame(cells, columns=["language", "grain", "gain"])
    judged = open_question("few").verdicts(
        auxiliary_tasks.mean_draws(gains, ["grain"]), languages=languages
    )
    assert judged.p.tolist() == [p] * claims and (judged.low < judged.high).all()
    assert (judged.verdict.str.startswith("holds") == (p < 0.05)).all()
