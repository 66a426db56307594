"""Finds the parameters among a notebook's variables.

A kernel outlives a run of its notebook, and later cells may use a name such as `words` for
something else. So only the names that existed when the kernel first opened a study count.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from IPython import get_ipython

from compound_lib.errors import warn
from compound_lib.study.parameters import RunParameters

SCALAR = str, int, float, type(None), Path, np.generic
ASSIGNED = re.compile(r"(?m)^(\w+) *(?::.*?)?=")


class Found(NamedTuple):
    """`values` has the study's parameters, and `own` any others of the parameters cell."""

    values: dict[str, object]
    own: dict[str, object]
    left_out: list[str]
    in_notebook: bool


def _can_be_parameter(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, SCALAR) for item in items)


def _is_plain(value: object) -> bool:
    """Whether run.json can hold it."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)


def _in_parameter_cells(cells: list[str]) -> set[str]:
    """The names that are set beside one such as `seeds`, or by papermill."""
    names: set[str] = set()
    for cell in cells:
        assigned = set(ASSIGNED.findall(cell))
        if assigned & RunParameters.names() or cell.startswith("# Parameters\n"):
            names |= assigned
    return names


def _warn_of_misspelt(own: set[str], known: set[str]) -> None:
    """No error, since a notebook may have parameters of its own."""
    for name in sorted(own):
        for near in get_close_matches(name.lower(), known, 1, cutoff=0.79):
            warn(
                f"The study has no parameter {name!r}, and ignores it. If you meant {near!r}, "
                "correct it and restart the kernel."
            )


def find_parameters(namespace: Mapping[str, Any], known: set[str]) -> Found:
    """Outside a notebook, each of the `known` names counts."""
    shell = get_ipython()
    in_notebook = shell is not None and namespace is shell.user_ns
    at_first = set(namespace)
    theirs: set[str] = set()
    if shell and in_notebook:
        at_first = shell.meta.setdefault("compound_lib", at_first)
        theirs = _in_parameter_cells(namespace["In"]) & namespace.keys()
        theirs = {name for name in theirs - known if _is_plain(namespace[name])}
    ours = known & namespace.keys()
    values = {n: namespace[n] for n in ours & at_first if _can_be_parameter(namespace[n])}
    own = {name: namespace[name] for name in sorted(theirs & at_first)}
    _warn_of_misspelt(set(own), known)
    return Found(values, own, sorted((ours | theirs) - {*values, *own}), in_notebook)
