"""`compound-study train-tagger`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, warn
from compound_lib.files.archives import check_target
from compound_lib.tagging.corpora import carve, label_columns, task_name
from compound_lib.tagging.labels.spans import score_in_words
from compound_lib.tagging.learners import Learner, choose_learner
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.model import FORMAT, KIND, FittedTagger
from compound_lib.tagging.learners.provenance import licences_in_words, sources_of
from compound_lib.tagging.lexicon.loading import NO_CORPUS, read_lexicon
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.sources import Source
from compound_lib.tagging.lexicon.word_list import WordList
from compound_lib.tagging.sentences import labelled_sentences, sentence_texts, without_sentences
from compound_lib.tagging.setup import Setup, combine
from compound_lib.tagging.sources import read_inputs

Tagged = tuple[pd.DataFrame, pd.DataFrame]  # held-out words, and their tags for each task


def _tagged(model: FittedTagger, words: pd.DataFrame) -> Tagged:
    return words, pd.DataFrame({task: tags for task, (tags, _) in model.annotate(words).items()})


def _without_sentences(dev: Path | None, task: Sequence[str], words: str | None) -> pd.DataFrame:
    """The corpus of a tagger that learns from a word list: nothing, or only words to score on."""
    if len(task) > 1:
        raise InputError("A word list gives the tags of one task. For more, give --train.")
    if dev:
        return read_inputs(dev, task, word_column=words).corpus.assign(split="dev")
    return NO_CORPUS.rename(columns={"tag": task_name(task[0])} if task else {})


def _say_what_is_learnt(setup: Setup, sources: Mapping[str, Source]) -> None:
    labelled = setup.train.dropna(subset=setup.tasks, how="all").source.value_counts()
    sentences = setup.train.groupby("source").sentence.nunique()
    tasks = ", ".join(setup.outputs)
    lines = [f"Training on {labelled[0]:,} words ({tasks})"]
    if setup.only_listed:
        lines = [f"Training on {labelled[0]:,} words of the text that the list has a tag for"]
    with_labels = {name: own for name, own in sources.items() if isinstance(own, pd.DataFrame)}
    for number, (name, source) in enumerate(with_labels.items(), 1):
        dropped = source.sentence.nunique() - sentences[number]
        but = f", without {dropped:,} sentences of dev or test, or unlabelled" if dropped else ""
        lines.append(f"and {labelled.get(number, 0):,} of {name}{but}")
    for name, own in sources.items():
        if isinstance(own, RawText):
            lines.append(f"and {len(own):,} raw words of {name}")
        elif name not in with_labels and not setup.only_listed:
            kind = "your tags" if (setup.train.language == name).any() else "classes of its own"
            lines.append(f"and {len(own):,} listed words of {name}, in {kind}")
    lines.append(licences_in_words(sources_of(setup)))
    print("\n".join(filter(None, lines)), file=sys.stderr)


def _train_and_score(
    learner: Learner, corpus: pd.DataFrame, sources: Mapping[str, Source], setup: Setup, seed: int
) -> tuple[FittedTagger, Tagged | None, str]:
    """The tagger, held-out words with their predicted tags, and a note on those."""
    if not setup.dev.empty:
        model = learner.fit(setup, seed)
        note = "" if isinstance(learner, Frozen) else ", where dev also chose the epoch"
        return model, _tagged(model, corpus[corpus.split == "dev"]), note
    if setup.only_listed:
        return learner.fit(setup, seed), None, ""
    if isinstance(learner, Frozen):
        learnt = labelled_sentences(corpus[corpus.split == "train"], label_columns(corpus))
        if sentence_texts(learnt).nunique() < 2:
            raise InputError(
                "Too few sentences to train on. Are the breaks between sentences missing?"
            )
        model, tags = learner.for_job([setup.train]).fit_and_estimate(setup, seed)
        scored = None if tags.empty else (learnt.iloc[tags.index], tags)
        return model, scored, ", by cross-validation"
    # The last tenth gives the score, and the tenth before it chooses the epoch.
    words_left = carve(carve(corpus[corpus.split == "train"], "test", 0.1), "dev", 0.1)
    test = corpus[corpus.split == "test"]
    kept = {name: without_sentences(source, test) for name, source in sources.items()}
    model = learner.fit(combine(words_left, kept, quiet=True), seed)
    held_out = words_left[words_left.split == "test"]
    return model, _tagged(model, held_out), ", on the last tenth of the sentences"


def train_tagger(
    train: str | None,
    dev: Path | None,
    task: Sequence[str],
    words: str | None,
    aux: Sequence[str],
    also: Sequence[str],
    text: Sequence[str],
    word_list: Sequence[str],
    read_as: str | None,
    out: Path,
    seed: int,
    encoder: str | None,
    vectors: str | None,
    fine_tune: bool,
) -> None:
    check_target(out, KIND, FORMAT)
    if (text or word_list) and (vectors or fine_tune):
        raise InputError("Only the default tagger learns from --text or --word-list.")
    sources: dict[str, Source] = {}
    if train:
        corpus, borrowed = read_inputs(train, task, aux, also, word_column=words, dev=dev)
        sources |= borrowed
    elif aux or also or not (text and word_list):
        raise InputError(
            "Give --train. Or else give --word-list and --text, and no --aux or --also."
        )
    else:
        corpus = _without_sentences(dev, task, words)
    if text or word_list:
        sources |= read_lexicon(corpus, text, word_list, encoder, read_as)
    tasks = label_columns(corpus)
    setup = combine(corpus, sources, outputs=tasks)
    learner = choose_learner(encoder, vectors, fine_tune, verbose=True, tasks=len(tasks))
    _say_what_is_learnt(setup, sources)

    raw = next((own for own in sources.values() if isinstance(own, RawText)), None)
    lists = {name: own for name, own in sources.items() if isinstance(own, WordList)}
    fair = {name: own.for_scoring(corpus, raw) for name, own in lists.items()}
    is_fair = all(fair[name] is lists[name] for name in lists)
    to_score = setup if is_fair else combine(corpus, sources | fair, quiet=True, outputs=tasks)
    model, scored, note = _train_and_score(learner, corpus, sources, to_score, seed)
    model = model if is_fair else learner.fit(setup, seed)
    options = {"encoder": encoder, "vectors": vectors, "fine_tune": fine_tune, "random_state": seed}
    replace(model, parameters=options).save(out)
    if scored:
        _say_scores(model, scored, not setup.dev.empty, note)
    else:
        print("There is no score: it takes three tagged sentences. Tag a few, and run evaluate.")
    print(f"Saved {out}")


def _say_scores(model: FittedTagger, scored: Tagged, on_dev: bool, note: str) -> None:
    held_out, predicted = scored
    for task in model.tasks:
        words = held_out.assign(gold=held_out[task])
        tags = predicted[task].to_numpy(object)
        if words.gold.count():
            which = f" for {task}" if len(model.tasks) > 1 else ""
            print(f"{'Dev' if on_dev else 'Estimated'} {score_in_words(words, tags)}{which}{note}.")
        if on_dev and task == model.task and (caution := model.too_high(words, tags)):
            warn(caution)
