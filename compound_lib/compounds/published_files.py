"""Which of the pinned files hold the published compounds."""

from functools import partial
from pathlib import Path

from compound_lib.downloads import fetch_pinned

_fetch = partial(fetch_pinned, otherwise=", or use the data set `sample`, which needs no download")


def fares(task: str, split: str) -> Path:
    return _fetch(f"/{'functor' if task == 'pcedt' else task}_{split}.conll")


def fares_occurrences() -> Path:
    return _fetch("/compound_instances-NNP0.txt")


def tratz(grain: str, kind: str, split: str) -> Path:
    return _fetch(f"/tratz_{grain}_grained_{kind}/{'val' if split == 'dev' else split}.tsv")
