"""Where the published data sets are. The list beside this file pins each path and checksum."""

from pathlib import Path

from compound_lib.downloads import fetch


def _fetch(ending: str) -> Path:
    lines = Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines()
    ((sha256, name),) = (line.split() for line in lines if line.endswith(ending))
    return fetch(name, sha256)


def fares(task: str, split: str) -> Path:
    return _fetch(f"/{'functor' if task == 'pcedt' else task}_{split}.conll")


def fares_occurrences() -> Path:
    return _fetch("/compound_instances-NNP0.txt")


def tratz(grain: str, kind: str, split: str) -> Path:
    return _fetch(f"/tratz_{grain}_grained_{kind}/{'val' if split == 'dev' else split}.tsv")
