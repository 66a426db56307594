"""`compound-study train-tagger`, `tag` and `evaluate`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, warn
from compound_lib.io.archives import check_target
from compound_lib.io.files import write_out
from compound_lib.io.token_output import as_columns, as_conllu, as_json_lines
from compound_lib.io.tokens import read_tokens
from compound_lib.tagging.corpora import carve, words_in
from compound_lib.tagging.frozen import Frozen
from compound_lib.tagging.learners import choose_learner, load_tagger
from compound_lib.tagging.setup import combine, label_types
from compound_lib.tagging.sources import read_inputs
from compound_lib.tagging.spans import are_entities, main_score, tagging_scores


def train_tagger(
    train: str,
    dev: Path | None,
    task: str | None,
    aux: Sequence[str],
    also: Sequence[str],
    out: Path,
    seed: int,
    encoder: str | None,
    vectors: str | None,
    fine_tune: bool,
) -> None:
    corpus, sources = read_inputs(train, task, aux, also, dev)
    setup = combine(corpus, sources)
    scored = setup if len(setup.dev) else combine(carve(corpus, "dev", 0.1), sources, quiet=True)
    learner = choose_learner(corpus, encoder, vectors, fine_tune, verbose=True)
    check_target(out, load_tagger)

    labelled = setup.train.dropna(subset=setup.tasks, how="all").source.value_counts()
    sentences = setup.train.groupby("source").sentence.nunique()
    print(f"Training on {labelled[0]:,} words ({setup.task})", file=sys.stderr)
    for number, (name, source) in enumerate(sources.items(), 1):
        dropped = source.sentence.nunique() - sentences[number]
        but = f", without {dropped:,} sentences of dev or test, or unlabelled" if dropped else ""
        print(f"and {labelled.get(number, 0):,} of {name}{but}", file=sys.stderr)

    model = learner.fit(scored, seed)
    measure, score = main_score(scored.dev, model.tag(scored.dev))
    if isinstance(learner, Frozen) and scored is not setup:  # it is quick, and needs no dev
        print("Scored on the last tenth. Now training on that too", file=sys.stderr)
        model = learner.fit(setup, seed)
    options = {"encoder": encoder, "vectors": vectors, "fine_tune": fine_tune, "random_state": seed}
    replace(model, parameters=options).save(out)
    print(f"Dev {measure} {score:.2f}%. Saved {out}")


def tag(path: Path, text: Path, form: str, read_as: str | None) -> None:
    model = load_tagger(path)
    file = read_tokens(text, model.labels.names, read_as=read_as)
    words = pd.DataFrame({"sentence": file.starts.cumsum(), "word": file.words})
    tags = model.tag(words)
    if form == "conllu":
        write_out(as_conllu(file, tags, model.column))
    elif form in ("columns", "tsv"):
        write_out(as_columns(file, tags))
    else:
        write_out(as_json_lines(file, tags, model.labels.names))


def evaluate(path: Path, labelled: Path, task: str | None) -> dict[str, dict[str, float]]:
    model = load_tagger(path)
    file = read_tokens(labelled, asked=[task])
    column = file.choose(task, model.column)
    words = words_in(file, "", "test", "").assign(gold=file.labels(column))
    if not words.gold.count():
        raise InputError(f"{labelled} has no labels in {column}. {file.listed()}")
    known, types = model.labels.names, label_types(words, "gold")
    if are_entities(words.gold.unique()):
        known = [tag[2:] for tag in known]
    if (unknown := ~types.isin(known)).mean() > 0.5:
        raise InputError(
            f"Most labels of {labelled} in {column} are not this tagger's, such as "
            f"{types[unknown].iloc[0]!r}. Choose a column with --task. {file.listed()}"
        )
    if missing := words.gold.isna().sum():
        warn(f"{missing:,} words of {labelled} have no label, and are not scored.")
    return {task or column: tagging_scores(words, model.tag(words))}
