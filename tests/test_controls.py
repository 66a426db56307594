"""A control, a split or a parameter has its effect, or is refused."""

import pytest
from corpora import invented_corpus

from compound_lib import InputError
from compound_lib.compounds import shuffled_labels
from compound_lib.tagging import combine


@pytest.mark.parametrize("sources", [{}, {"more": invented_corpus(9).drop(columns="length")}])
def test_the_control_shuffles_a_second_task_on_the_same_sentences(sources):
    setup = combine(invented_corpus(), sources, tasks=["pos", "length"])
    real = setup.train.query("source == 0")
    control = setup.shuffled(0).train.query("source == 0")
    assert control.pos.equals(real.pos)
    assert sorted(control.length) == sorted(real.length)
    assert (control.length != real.length).mean() > 0.5


@pytest.mark.parametrize("given", [{"tasks": ["pos"]}, {"outputs": ["pos", "length"]}])
def test_a_taggers_control_that_would_change_nothing_is_refused(given):
    with pytest.raises(InputError, match="would change nothing"):
        combine(invented_corpus(), **given).shuffled(0)


def test_a_control_of_compounds_that_would_change_nothing_is_refused(sample):
    for compounds in sample.drop(columns="pcedt"), sample.assign(pcedt="RSTR"):
        with pytest.raises(InputError, match="would change nothing"):
            shuffled_labels(compounds, "nombank", 0)
    control = shuffled_labels(sample.assign(third=sample.pcedt), "nombank", 0)
    assert (control.third != sample.pcedt).mean() > 0.5
