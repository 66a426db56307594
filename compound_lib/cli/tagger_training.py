"""`compound-study train-tagger`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compound_lib.errors import InputError
from compound_lib.files.archives import check_target
from compound_lib.tagging.corpora import task_name
from compound_lib.tagging.learners.model import FORMAT, KIND
from compound_lib.tagging.lexicon.loading import NO_CORPUS
from compound_lib.tagging.sources import Inputs, read_inputs, read_sources
from compound_lib.tagging.tagger import Tagger


def _inputs(
    train: str | None,
    dev: Path | None,
    task: Sequence[str],
    words: str | None,
    aux: Sequence[str],
    also: Sequence[str],
) -> Inputs:
    """With no `train`, the corpus has nothing, or only words to score on."""
    if train:
        return read_inputs(train, task, aux, also, word_column=words, dev=dev)
    if aux or len(task) > 1:
        raise InputError("With no --train, a tagger learns one task. For more, give --train.")
    corpus = NO_CORPUS.rename(columns={"tag": task_name(task[0])} if task else {})
    if dev:
        corpus = read_inputs(dev, task, word_column=words).corpus
    sources = read_sources(None, corpus, [], also)
    return Inputs(corpus.assign(split="dev"), sources)


def train_tagger(
    out: Path, text: Sequence[str], word_list: Sequence[str], read_as: str | None, **options: Any
) -> None:
    check_target(out, KIND, FORMAT)
    if not (options["train"] or options["also"] or (text and word_list)):
        raise InputError("Give --train. Or else give --also, or --word-list and --text.")
    chosen = {name: options.pop(name) for name in ("encoder", "vectors", "fine_tune")}
    tagger = Tagger(**chosen, random_state=options.pop("seed"), verbose=True)
    tagger.fit_corpus(*_inputs(**options), text, word_list, read_as, to_score=True).save(out)
    print(*tagger.estimates_, f"Saved {out}", sep="\n")
