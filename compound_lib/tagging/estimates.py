"""What training says of a tagger: what it learns from, and how it scores on words held out."""

from collections.abc import Mapping

import pandas as pd

from compound_lib.errors import InputError, warn
from compound_lib.tagging.corpora import carve, label_columns
from compound_lib.tagging.labels.scores import Scores
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.lexicon.matching import share_matched
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.sources import Source, words_to_match
from compound_lib.tagging.lexicon.word_list import WordList
from compound_lib.tagging.sentences import labelled_sentences, sentence_texts, without_sentences
from compound_lib.tagging.setup import Setup, combine

NO_SCORE = "There is no score: it takes three tagged sentences. Tag a few, and run evaluate."


def what_is_learnt(setup: Setup, corpus: pd.DataFrame, sources: Mapping[str, Source]) -> list[str]:
    labelled = setup.train.dropna(subset=setup.tasks, how="all").source.value_counts()
    sentences = setup.train.groupby("source").sentence.nunique()
    lines = [f"Training on {labelled[0]:,} words ({', '.join(setup.outputs)})"]
    with_labels = {name: own for name, own in sources.items() if isinstance(own, pd.DataFrame)}
    if setup.is_zero_shot and "text/forms" in setup.lexicon:
        lines = [f"Training on {labelled[0]:,} words of the text that the list has a tag for"]
    elif setup.is_zero_shot:
        lines = [f"Training on {labelled[0]:,} words of {next(iter(with_labels))}"]
        with_labels.pop(next(iter(with_labels)))
    for number, (name, source) in enumerate(with_labels.items(), 1):
        dropped = source.sentence.nunique() - sentences[number]
        but = f", without {dropped:,} sentences of dev or test, or unlabelled" if dropped else ""
        lines.append(f"and {labelled.get(number, 0):,} of {name}{but}")
    words = words_to_match(corpus, sources)
    for name, own in sources.items():
        if isinstance(own, RawText):
            lines.append(f"and {len(own):,} raw words of {name}")
        elif isinstance(own, WordList):
            in_tags = setup.is_zero_shot or (setup.train.language == name).any()
            kind = "your tags" if in_tags else "classes of its own"
            lines.append(f"and {len(own):,} listed words of {name}, in {kind}")
            if len(words):
                lines[-1] += (
                    f"; they match {share_matched(own.entries.word, words):.0%} of your text"
                )
    return lines


def _scored(
    learner: Learner, corpus: pd.DataFrame, sources: Mapping[str, Source], setup: Setup, seed: int
) -> tuple[FittedTagger, dict[str, Scores], str]:
    """The tagger, each task's scores on held-out words, and a note on those."""
    if not setup.dev.empty:
        model = learner.fit(setup, seed)
        dev = corpus[corpus.split == "dev"]
        note = "" if isinstance(learner, Frozen) else ", where dev also chose the epoch"
        return model, model.scored(dev, dev[list(model.tasks)]), note
    train = corpus[corpus.split == "train"]
    learnt = labelled_sentences(train, label_columns(corpus))
    if learnt.empty:
        return learner.fit(setup, seed), {}, ""
    if isinstance(learner, Frozen):
        if sentence_texts(learnt).nunique() < 2:
            raise InputError(
                "Too few sentences to train on. Are the breaks between sentences missing?"
            )
        model, tags = learner.for_job([setup.train]).fit_and_estimate(setup, seed)
        words = learnt.iloc[tags.index]
        scores = {task: Scores(words, words[task], tags[task].to_numpy(object)) for task in tags}
        return model, scores, ", by cross-validation"
    # The last tenth gives the score, and the tenth before it chooses the epoch.
    train = carve(carve(train, "test", 0.1), "dev", 0.1)
    test = corpus[corpus.split == "test"]
    kept = {name: without_sentences(source, test) for name, source in sources.items()}
    model = learner.fit(combine(train, kept, quiet=True), seed)
    last = train[train.split == "test"]
    return (
        model,
        model.scored(last, last[list(model.tasks)]),
        ", on the last tenth of the sentences",
    )


def fit_and_score(
    learner: Learner, corpus: pd.DataFrame, sources: Mapping[str, Source], setup: Setup, seed: int
) -> tuple[FittedTagger, list[str]]:
    """The tagger, and a sentence on each task's score."""
    text = next((own for own in sources.values() if isinstance(own, RawText)), None)
    lists = {name: own for name, own in sources.items() if isinstance(own, WordList)}
    fair = {name: own.for_scoring(corpus, text) for name, own in lists.items()}
    if all(fair[name] is lists[name] for name in lists):
        model, scores, note = _scored(learner, corpus, sources, setup, seed)
    else:
        thinned = combine(corpus, {**sources, **fair}, quiet=True, outputs=list(setup.outputs))
        _, scores, note = _scored(learner, corpus, sources, thinned, seed)
        model = learner.fit(setup, seed)
    if not setup.dev.empty and (caution := scores[model.task].caution()):
        warn(caution)
    said = []
    for task, own in scores.items():
        which = f" for {task}" if len(scores) > 1 else ""
        if len(own.words):
            said.append(
                f"{'Estimated' if setup.dev.empty else 'Dev'} {own.in_words()}{which}{note}."
            )
    return model, said or [NO_SCORE]
