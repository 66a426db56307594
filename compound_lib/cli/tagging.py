"""`compound-study tag` and `evaluate`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.errors import InputError, reading, warn
from compound_lib.tagging.corpora import words_in
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.formats.output import as_columns, as_conllu, text_of
from compound_lib.tagging.formats.sentences import sentences_in
from compound_lib.tagging.formats.token_file import NOTHING, TokenFile
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.labels.fields import column_of, fields_to_fill, share_known
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.spans import spans
from compound_lib.tagging.learners import load_tagger
from compound_lib.tagging.learners.model import FittedTagger

Found = Mapping[str, tuple[np.ndarray, np.ndarray]]  # for each task, its tags and their confidence


def _as_json_lines(file: TokenFile, found: Found, model: FittedTagger) -> str:
    """`tags` and `confidence` are the first task's. With several, each also has its own name."""
    words = file.words.tolist()
    lines = []
    for comments, own in sentences_in(file):
        sentence: dict[str, Any] = {"words": words[own]}
        for task, (tags, confidence) in found.items():
            if task == model.task:
                sentence["tags"] = [*tags[own]]
                if model.is_calibrated:
                    sentence["confidence"] = confidence[own].round(4).tolist()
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
        if missing := golds[name].isna().sum():
            warn(f"{missing:,} words of {labelled} have no label in {column}, and are not scored.")
    scores = model.scored(words[scored], golds)
    if caution := next(iter(scores.values())).caution():
        warn(caution)
    return {task or columns[name]: own.each() for name, own in scores.items()}
