"""Brings a tagger of an earlier release to today's format, once, as it is loaded."""

from typing import Any

import numpy as np

from compound_lib.files.archives import Arrays, with_prefix
from compound_lib.tagging.lexicon.lexicon import FROM_LISTS

Stored = tuple[dict[str, Any], Arrays]  # the description, and the arrays


def _from_format_1(about: dict[str, Any], arrays: Arrays) -> Stored:
    """It knew only the paper's network, and has no vectors by which to know their source."""
    source = about.pop("vectors")
    tags = next(iter(about["vocabulary"]["labels"].values()))
    task = {"column": "tag", "labels": {"names": tags}}
    model = {"network": "bigru", "source": source, "parameters": {"vectors": source or "none"}}
    return task | model | {"details": about}, arrays


def _from_format_2(about: dict[str, Any], arrays: Arrays) -> Stored:
    """It had one task. Its frozen tagger was a chain of dense layers, which gets all the trust."""
    about["tasks"] = {about.pop("column"): about.pop("labels")}
    if about["network"] != "frozen":
        return about, arrays
    activations = [name.replace("softmax", "linear") for name in about["details"]["activations"]]
    steps = [("Dense", [at + 1 if at else 0], name) for at, name in enumerate(activations)]
    about["details"] = {"programs": [(steps, [len(steps) + 1])], "readers": 1, "first_outputs": [0]}
    arrays = {f"network/0/{name}" if "/" in name else name: arrays[name] for name in arrays}
    none = np.zeros(0, "uint64")
    memory = {"seen": none, "pairs": np.zeros((0, 2), int), "counts": none}
    memory["trust"] = np.array([[1, 0, 0], [0, 0, 0]])  # every word is new to it
    return about, arrays | with_prefix("task/0", memory) | {"features": none}


def _from_format_3(about: dict[str, Any], arrays: Arrays) -> Stored:
    """It took a RoBERTa's padding id to be 1."""
    about["details"]["heeds_padding"] = False
    return about, arrays


def _from_format_4(about: dict[str, Any], arrays: Arrays) -> Stored:
    about["details"]["blind"] = FROM_LISTS if "lexicon/list/forms" in arrays else 0
    return about, arrays


def upgraded(version: int, about: dict[str, Any], arrays: Arrays) -> Stored:
    for upgrade in [_from_format_1, _from_format_2, _from_format_3, _from_format_4][version - 1 :]:
        about, arrays = upgrade(about, arrays)
    return about, arrays
