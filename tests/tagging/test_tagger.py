"""The paper's tagger, its commands, and its saved form."""

from pathlib import Path

import numpy as np
import pytest
from corpora import invented_corpus, write
from hypothesis import given
from hypothesis import strategies as st

from compound_lib import Tagger
from compound_lib.encoders.encoder import Encoder
from compound_lib.files.archives import save_model
from compound_lib.tagging.learners import tagger_job
from compound_lib.tagging.learners.bigru.batches import Text, tagging_grids, training_grids
from compound_lib.tagging.learners.bigru.learner import BiGRU
from compound_lib.tagging.networks import BiGRUSettings
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import combine

LEARNER = BiGRU(BiGRUSettings("learnt", bypass=True, epochs=3), auxiliary_weight=0.5)
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def corpus():
    return invented_corpus()


@pytest.fixture(scope="module")
def setup(corpus):
    apart = corpus.sentence.str.fullmatch(r"train\d*[05]")
    corpus = corpus.assign(pos=corpus.pos.mask(apart), length=corpus.length.where(apart))
    return combine(corpus)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=30))
def test_every_word_is_in_exactly_one_batch(lengths):
    sentences = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    for grids in training_grids(sentences, np.random.default_rng(0)), tagging_grids(sentences):
        assert sorted(at for grid in grids for at in grid[grid >= 0]) == [*range(sum(lengths))]


@pytest.mark.parametrize("backwards", [False, True])
def test_the_gru_and_its_gradients_are_keras_s_on_each_sentence_of_a_row(backwards):
    from compound_lib.jobs.backend import keras, tf
    from compound_lib.tagging.learners.layers import GRU

    keras.utils.set_random_seed(0)
    x, present = tf.random.normal((7, 4)), tf.constant([[1.0], [1], [1], [0], [1], [1], [1]])
    ours = GRU(5, "backwards" if backwards else "forwards")
    theirs = keras.layers.GRU(5, return_sequences=True, go_backwards=backwards, use_bias=False)
    ours(x, present), theirs(x[None])
    pairs = (ours.incoming.kernel, theirs.cell.kernel), (ours.kernel, theirs.cell.recurrent_kernel)
    theirs.set_weights([mine.numpy() for mine, _ in pairs])

    def each_sentence():
        apart = theirs(tf.stack([x[:3], x[4:]]))[:, :: -1 if backwards else 1]
        return tf.concat([apart[0], tf.zeros((1, 5)), apart[1]], 0)

    def with_gradients(read, weights):
        with tf.GradientTape() as tape:
            tape.watch(x)
            states = read()
            loss = tf.reduce_sum(states * np.arange(35.0, dtype="float32").reshape(7, 5))
        return states, *tape.gradient(loss, [x, *weights])

    mine, keras_s = zip(*pairs, strict=True)
    found = tf.function(lambda: with_gradients(lambda: ours(x, present), mine), autograph=False)()
    states, *gradients = zip(found, with_gradients(each_sentence, keras_s), strict=True)
    assert np.allclose(*states, atol=1e-5)
    assert all(np.allclose(*pair, atol=1e-3) for pair in gradients)


def test_it_learns_context_and_spelling_and_a_seed_gives_one_result(corpus, setup):
    first, other, again = (LEARNER.fit(setup, seed) for seed in (0, 1, 0))
    assert (first.tag(setup.held_out) == corpus.pos[corpus.split != "train"]).all()
    first, other, again = first.record, other.record, again.record
    assert np.allclose(first["history"][:, 0], again["history"][:, 0], rtol=1e-3)
    assert not np.allclose(first["history"][:, 0], other["history"][:, 0], rtol=1e-3)


def test_the_auxiliary_head_learns_its_own_labels_and_padding_changes_nothing(corpus, setup):
    model, test = LEARNER.fit(setup), corpus[corpus.split == "test"]
    network, known = model.design.build(0), model.design.vocabulary
    network.set_weights(model.weights)

    def logits(rows):
        text, found = Text(rows, known), np.zeros((2, len(rows), 3))
        for grid in tagging_grids(text.sentences):
            found[:, grid[grid >= 0]] = np.array(network(text.batch(grid)))[
                :, grid.ravel() >= 0, :3
            ]
        return found

    together, alone = logits(test), test.sentence == "test7"
    assert np.allclose(logits(test[alone]), together[:, alone], atol=1e-4)
    assert (np.array(known.labels["length"])[together[1].argmax(1)] == test.length).all()


def test_no_test_label_and_no_auxiliary_dev_label_reaches_a_job(corpus):
    def key(rows):
        return tagger_job(LEARNER, combine(rows)).key

    def changed(task, split):
        return corpus.assign(**{task: corpus[task].mask(corpus.sentence == f"{split}0", "other")})

    hidden = ("pos", "test"), ("length", "test"), ("length", "dev")
    assert {key(changed(*where)) for where in hidden} == {key(corpus)}
    assert key(corpus) not in {key(changed("pos", "dev")), key(changed("length", "train"))}


def test_contextual_vectors_follow_the_words_of_a_sentence_of_any_length():
    long = ("unbelievably", "\u200b") * 150
    matrix = (
        Encoder.of("minilm")
        .in_context([("a", "book"), long, ("book", "it"), ("a", "book")])
        .mean(axis=1)
    )
    assert len(matrix) == 306 and np.isfinite(matrix).all()
    assert np.allclose(matrix[:2], matrix[-2:], atol=0.01)
    similar = np.corrcoef(matrix[[1, 302, 303]])[0]
    assert 0.99 > similar[1] > similar[2]


def tags(output):
    return [line.split("\t")[3] for line in output.splitlines() if line[:1].isdigit()]


def test_the_papers_network_tags_new_words_and_a_long_sentence(cli, corpus, tmp_path):
    train = write(tmp_path / "pos", corpus, "pos")
    aux = write(tmp_path / "length", corpus[:200], "length")
    (vectors := tmp_path / "vectors").write_text("".join(f"{w} 1 0\n" for w in corpus.word[::2]))
    given = "--train", train, "--aux", aux, "--vectors", vectors, "--out", tmp_path / "model"
    assert "Estimated accuracy 100.00%" in cli("train-tagger", *given).stdout
    (text := tmp_path / "new.txt").write_text("ka žubo runis\nka delis\n" + "ka lumo bedis " * 100)
    found = tags(cli("tag", tmp_path / "model", text).stdout)
    assert found[:5] == ["DET", "NOUN", "VERB", "PRON", "VERB"] and len(found) == 305


def test_decomposed_accents_get_the_same_tags_and_come_back_as_they_were(cli, corpus, tmp_path):
    words = corpus.word.str.replace("(o|is)$", lambda end: "åä"[end[0] == "o"], regex=True)
    sentences = sentences_of(corpus.assign(word=words))
    Tagger(vectors="none").fit(sentences, sentences_of(corpus, "pos")).save(tmp_path / "model")
    (text := tmp_path / "new.txt").write_text("ka lubua\u0308 runea\u030a\n", "utf-8")
    printed = cli("tag", tmp_path / "model", text).stdout
    assert tags(printed) == ["DET", "NOUN", "VERB"] and "\tlubuä\t" in printed
    assert "lubua\u0308\tNOUN" in cli("tag", tmp_path / "model", text, "--format", "columns").stdout


def test_a_tagger_saved_in_format_1_still_tags(cli, tmp_path):
    (text := tmp_path / "new.txt").write_text("ka lubo runis\nka delis\n")
    found = tags(cli("tag", STORED / "format_1.tagger", text).stdout)
    assert found == ["DET", "NOUN", "VERB", "PRON", "VERB"]


def test_mistakes_are_refused_and_destroy_nothing(cli, corpus, tmp_path):
    train, other = (write(tmp_path / task, corpus, task) for task in ("pos", "length"))
    swapped = write(tmp_path / "swapped", corpus.assign(word=corpus.pos, pos=corpus.word), "pos")
    (one := tmp_path / "one").write_text("ka\tDET\n")
    save_model(later := tmp_path / "later", "tagger", 99, {}, {})
    before, out = train.read_text(), ("--out", tmp_path / "model")
    for arguments, message in [
        (("train-tagger", "--train", train, "--out", train), "is not a saved tagger"),
        (("train-tagger", "--train", train, "--dev", other, *out), "the training file lacks"),
        (("train-tagger", "--train", train, "--vectors", "nowhere", *out), "No vector file"),
        (("train-tagger", "--train", one, *out), "only the label 'DET'"),
        (("tag", STORED / "format_1.model", train), "is not a saved tagger"),
        (("train-tagger", "--train", swapped, *out), "Put the word first"),
        (("tag", later, train), "a later release"),
    ]:
        result = cli(*arguments)
        assert result.exit_code == 1 and message in result.stderr
    assert train.read_text() == before and not out[1].exists()
