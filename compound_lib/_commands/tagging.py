"""`compound-study train-tagger`, `tag` and `evaluate`."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from compound_lib._errors import InputError, reading, warn
from compound_lib._files.archives import check_target
from compound_lib._files.entity_tags import are_entities
from compound_lib._files.token_file import NOTHING, TokenFile
from compound_lib._files.token_output import as_columns, as_conllu, text_of
from compound_lib._files.token_sentences import sentences_in
from compound_lib._files.tokens import read_tokens
from compound_lib.tagging._fields import as_read, column_of, fields_to_fill, share_known
from compound_lib.tagging._frozen.learner import Frozen
from compound_lib.tagging._labels import Labels
from compound_lib.tagging._model import FORMAT, KIND, FittedTagger
from compound_lib.tagging._provenance import licences_in_words, sources_of
from compound_lib.tagging._sources import read_inputs
from compound_lib.tagging.corpora import carve, label_columns, words_in
from compound_lib.tagging.learners import Learner, choose_learner, load_tagger
from compound_lib.tagging.setup import combine, sentence_folds, without_sentences
from compound_lib.tagging.spans import score_in_words, sentence_starts, spans, tagging_scores

FOLDS = 5
ENOUGH_WORDS = 5000  # to estimate the score, folds are scored until so many words were
Found = Mapping[str, tuple[np.ndarray, np.ndarray]]  # for each task, its tags and their confidence


def _folds_to_score(corpus: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The corpus, each time with another stretch of train as its dev."""
    train = corpus[corpus.split == "train"]
    others = corpus[corpus.split != "train"]
    task = label_columns(corpus)[0]
    labelled = train[task].notna()
    folds = sentence_folds(train, task, FOLDS)
    if folds.nunique() < 2:
        raise InputError("Too few sentences to train on. Are the breaks between sentences missing?")
    scored = 0
    for fold in sorted(
        folds.dropna().unique(), key=lambda fold: fold * 2 % FOLDS
    ):  # from all over the file
        if scored < ENOUGH_WORDS:
            is_dev = folds == fold
            scored += (is_dev & labelled).sum()
            yield pd.concat([train.assign(split=np.where(is_dev, "dev", "train")), others])


def _estimate(
    learner: Learner, corpus: pd.DataFrame, sources: Mapping[str, pd.DataFrame], seed: int
) -> list[tuple[pd.DataFrame, Found]]:
    """Words, and their tags from a tagger that never saw them."""
    scored: list[tuple[pd.DataFrame, Found]] = []
    for words in _folds_to_score(corpus):
        model = learner.fit(
            combine(words, sources, quiet=True, outputs=label_columns(corpus)), seed
        )
        dev = words[words.split == "dev"]
        scored.append((dev, model.annotate(dev)))
    return scored


def _warn_if_learnt(model: FittedTagger, words: pd.DataFrame, tags: np.ndarray) -> None:
    if caution := model.too_high(words, tags):
        warn(caution)


def train_tagger(
    train: str,
    dev: Path | None,
    task: Sequence[str],
    words: str | None,
    aux: Sequence[str],
    also: Sequence[str],
    out: Path,
    seed: int,
    encoder: str | None,
    vectors: str | None,
    fine_tune: bool,
) -> None:
    check_target(out, KIND, FORMAT)
    corpus, sources = read_inputs(train, task, aux, also, word_column=words, dev=dev)
    tasks = label_columns(corpus)
    setup = combine(corpus, sources, outputs=tasks)
    learner = choose_learner(encoder, vectors, fine_tune, verbose=True, tasks=len(tasks))

    labelled = setup.train.dropna(subset=setup.tasks, how="all").source.value_counts()
    sentences = setup.train.groupby("source").sentence.nunique()
    print(f"Training on {labelled[0]:,} words ({', '.join(tasks)})", file=sys.stderr)
    for number, (name, source) in enumerate(sources.items(), 1):
        dropped = source.sentence.nunique() - sentences[number]
        but = f", without {dropped:,} sentences of dev or test, or unlabelled" if dropped else ""
        print(f"and {labelled.get(number, 0):,} of {name}{but}", file=sys.stderr)
    if licences := licences_in_words(sources_of(setup)):
        print(licences, file=sys.stderr)

    has_dev = len(setup.dev) > 0
    is_quick = isinstance(learner, Frozen)
    if has_dev:
        how = "Dev"
        note = "" if is_quick else ", where dev also chose the epoch"
        model = learner.fit(setup, seed)
        held_out = corpus[corpus.split == "dev"]
        scored: list[tuple[pd.DataFrame, Found]] = [(held_out, model.annotate(held_out))]
    elif is_quick:
        how = "Estimated"
        note = ", by cross-validation"
        learner = learner.for_job([corpus[corpus.split == "train"], setup.train])
        scored = _estimate(learner, corpus, sources, seed)
        model = learner.fit(setup, seed)
    else:  # the last tenth gives the score, and the tenth before it chooses the epoch
        how = "Estimated"
        note = ", on the last tenth of the sentences"
        words_left = carve(carve(corpus[corpus.split == "train"], "test", 0.1), "dev", 0.1)
        test = corpus[corpus.split == "test"]
        sources = {name: without_sentences(source, test) for name, source in sources.items()}
        model = learner.fit(combine(words_left, sources, quiet=True), seed)
        held_out = words_left[words_left.split == "test"]
        scored = [(held_out, model.annotate(held_out))]
    options = {"encoder": encoder, "vectors": vectors, "fine_tune": fine_tune, "random_state": seed}
    replace(model, parameters=options).save(out)
    held_out = pd.concat([rows for rows, _ in scored])
    for name in (name for name in tasks if held_out[name].count()):
        tags = np.concatenate([found[name][0] for _, found in scored])
        score = score_in_words(held_out.assign(gold=held_out[name]), tags)
        print(f"{how} {score}{f' for {name}' if len(tasks) > 1 else ''}{note}.")
    if has_dev:
        tags, _ = scored[0][1][model.task]
        _warn_if_learnt(model, held_out.assign(gold=held_out[model.task]), tags)
    print(f"Saved {out}")


def _as_json_lines(file: TokenFile, found: Found, model: FittedTagger) -> str:
    """`tags` and `confidence` are the first task's. With several, each also has its own name."""
    words = file.words.tolist()
    lines = []
    for comments, own in sentences_in(file):
        sentence: dict[str, Any] = {"words": words[own]}
        for task, (tags, confidence) in found.items():
            if task == model.task:
                sentence |= {"tags": [*tags[own]], "confidence": confidence[own].round(4).tolist()}
            else:
                sentence[task] = [*tags[own]]
            if are_entities(model.tasks[task].names):
                sentence.setdefault("entities", []).extend(
                    {"start": a, "end": b, "type": kind[1:], "text": " ".join(words[own][a:b])}
                    for a, b, kind in spans(tags[own], np.zeros(len(words[own]), bool))
                )
        if file.cut:
            sentence["text"] = text_of(file.cut[own])
        sentence |= {"comments": comments} if comments else {}
        lines.append(json.dumps(sentence, ensure_ascii=False) + "\n")
    return "".join(lines)


def _labels_to_keep(file: TokenFile, column: str, labels: Labels) -> pd.Series:
    """Those that someone wrote. A blank stays only where it is a label: a word with no features."""
    tags = file.labels(column, whole=False)
    return tags if NOTHING in labels.names else tags.mask(tags == NOTHING)


def tag(
    path: Path, text: Path, form: str, words: str | None, keep: bool, read_as: str | None
) -> str:
    model = load_tagger(path)
    names = model.tasks[model.task].names
    file = read_tokens(text, names, words=words, read_as=read_as, cutter=model.cutter)
    columns = {task: column_of(file, task, own) for task, own in model.tasks.items() if keep}
    kept = {t: _labels_to_keep(file, name, model.tasks[t]) for t, name in columns.items() if name}
    if keep and not kept and not file.conllu and file.columns:
        raise InputError(f"{text} has no column with this tagger's tags to keep. {file.listed()}")
    reading.info(file.summary(*filter(None, columns.values())))
    found = model.annotate(
        pd.DataFrame({"sentence": file.starts.cumsum(), "word": file.words}), kept
    )
    if form == "conllu":
        fields = fields_to_fill(file, model.tasks, columns)
        return as_conllu(file, {fields[task]: tags for task, (tags, _) in found.items()})
    if form in ("columns", "tsv"):
        return as_columns(file, {task: tags for task, (tags, _) in found.items()})
    return _as_json_lines(file, found, model)


def _columns_to_score(file: TokenFile, model: FittedTagger, given: str | None) -> dict[str, str]:
    """The column with the right labels for each task. One that is `given` is for one task."""
    if given:
        column = file.choose(given)
        named = (task for task in model.tasks if task.lower() == column.lower())
        return {next(named, model.task): column}
    found = {task: column_of(file, task, labels) for task, labels in model.tasks.items()}
    columns = {task: column for task, column in found.items() if column}
    if missing := [task for task in found if task not in columns and columns]:
        warn(f"{file.path} has no labels for {', '.join(missing)}.")
    return columns or {model.task: file.choose()}


def evaluate(
    path: Path, labelled: Path, task: str | None, word_column: str | None
) -> dict[str, dict[str, float]]:
    """On the test split if the file says which that is, and else on every word."""
    model = load_tagger(path)
    file = read_tokens(labelled, asked=[task], words=word_column)
    columns = _columns_to_score(file, model, task)
    reading.info(file.summary(*columns.values()))
    words = words_in(file, "", "train", "")
    scored = (words.split == "test").to_numpy()
    scored = scored if scored.any() else ~scored
    golds = {name: file.labels(column)[scored] for name, column in columns.items()}
    for name, column in columns.items():
        if not golds[name].count():
            raise InputError(f"{labelled} has no labels in {column}. {file.listed()}")
        if share_known(file, column, model.tasks[name]) <= 0.5:
            raise InputError(
                f"Most labels of {labelled} in {column} are not this tagger's. Choose a column "
                f"with --task. {file.listed()}"
            )
    words = words[scored]
    found = model.annotate(words)
    scores: dict[str, dict[str, float]] = {}
    for name, column in columns.items():
        gold = golds[name]
        if missing := gold.isna().sum():
            warn(f"{missing:,} words of {labelled} have no label in {column}, and are not scored.")
        tags = found[name][0]
        tags = as_read(tags, sentence_starts(words)) if are_entities(gold.unique()) else tags
        if not scores:
            _warn_if_learnt(model, words.assign(gold=gold), tags)
        scores[task or column] = tagging_scores(words.assign(gold=gold), tags)
    return scores
