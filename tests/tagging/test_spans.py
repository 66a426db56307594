"""Entities: their schemes, their decoding and their scores."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics

from compound_lib.tagging.labels.scores import Scores
from compound_lib.tagging.labels.spans import (
    SCHEMES,
    best_legal,
    in_scheme,
    scheme_of,
    spans,
)

LABELS = ["O", *(f"{mark}-{kind}" for kind in ("PER", "LOC") for mark in "BIES")]
tags = st.sampled_from(LABELS)


def starts_of(sentences):
    return np.array([at == 0 for sentence in sentences for at in range(len(sentence))])


@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=8), min_size=1, max_size=5))
def test_span_scores_are_seqevals_even_on_illegal_sequences(sentences):
    gold, found = ([[pair[side] for pair in s] for s in sentences] for side in (0, 1))
    gold, found = ([*side, ["S-PER"]] for side in (gold, found))
    words = pd.DataFrame({"sentence": starts_of(gold).cumsum(), "gold": sum(gold, [])})
    ours = Scores(words, words.gold, np.array(sum(found, []), object)).each()
    theirs = metrics.precision_score, metrics.recall_score, metrics.f1_score
    for name, score in zip(("precision", "recall", "span_f1"), theirs, strict=True):
        assert ours[name] == pytest.approx(100 * score(gold, found))


@given(st.lists(st.lists(tags, min_size=1, max_size=8), min_size=1), st.sampled_from([*SCHEMES]))
def test_every_scheme_keeps_the_spans(sentences, scheme):
    flat, starts = sum(sentences, []), starts_of(sentences)
    assert spans(in_scheme(flat, starts, scheme), starts) == spans(flat, starts)


@pytest.mark.parametrize(
    ("scheme", "written"),
    [
        ("IOB1", "I-A I-A B-A O I-B"),
        ("IOB2", "B-A I-A B-A O B-B"),
        ("BIOES", "B-A E-A S-A O S-B"),
        ("BILOU", "B-A L-A U-A O U-B"),
    ],
)
def test_a_scheme_is_known_by_its_tags(scheme, written):
    starts = starts_of([written := written.split()])
    assert scheme_of(written, starts) == scheme and scheme_of([*"NVNOI"], starts) is None
    assert spans(written, starts) == [(0, 2, "-A"), (2, 3, "-A"), (4, 5, "-B")]
    assert in_scheme(["B-A", "E-A", "S-A", "O", "S-B"], starts, scheme).tolist() == written


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(0, 1000))
def test_decoding_finds_the_best_legal_sequence_of_each_sentence(lengths, seed):
    rng, expected = np.random.default_rng(seed), []
    sentences = [rng.normal(size=(length, len(LABELS))) for length in lengths]
    for scores in sentences:
        legal = [
            ids
            for ids in product(range(len(LABELS)), repeat=len(scores))
            if [*in_scheme(named := [LABELS[i] for i in ids], starts_of([ids]), "BIOES")] == named
        ]
        expected += legal[scores[np.arange(len(scores)), legal].sum(axis=1).argmax()]
    assert best_legal(np.vstack(sentences), LABELS, starts_of(sentences)).tolist() == expected


def test_bilou_scores_as_bioes_and_a_word_with_no_label_counts_as_outside_on_both_sides():
    gold = ["B-A", "L-A", "U-A", "B-A", None, "I-A", "L-A"]
    found = ["B-A", "L-A", "U-A", "U-A", "U-A", "O", "U-A"]
    words = pd.DataFrame({"sentence": 1, "gold": gold})
    ours = Scores(words, words.gold, np.array(found, object)).each()
    as_bioes = [
        [tag.replace("L-", "E-").replace("U-", "S-") if known else "O" for tag, known in pairs]
        for pairs in (zip(side, gold, strict=True) for side in (gold, found))
    ]
    assert ours["span_f1"] == pytest.approx(100 * metrics.f1_score(as_bioes[:1], as_bioes[1:]))
