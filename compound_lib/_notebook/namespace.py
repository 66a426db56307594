"""Keeps a notebook's results with the parameters that made them.

A kernel outlives an edit, so its variables may stem from several runs of the notebook. A study
therefore reads only the variables that were set above it, and it refuses to go on once one of
those has changed, or once another study has been opened in its place.
"""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython

from compound_lib._errors import OF_EARLIER_STUDY, OUTDATED, InputError, plain_warnings, warn
from compound_lib._notebook.parameters import RunParameters

SCALAR = str, int, float, type(None), Path, np.generic
UNFINISHED = "The last training did not finish, so any results are older. Run its cell again."


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)


def _can_be_parameter(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, SCALAR) for item in items)


def _statements(cell: str) -> list[ast.stmt]:
    try:
        return ast.parse(cell).body
    except SyntaxError:
        return []


def _assigned(cell: str) -> list[str]:
    """The names that a cell sets, outside its functions and loops."""
    lines = [line for line in _statements(cell) if isinstance(line, ast.Assign | ast.AnnAssign)]
    names = [node for line in lines for node in ast.walk(line) if isinstance(node, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _sets_constants(cell: str) -> bool:
    lines = _statements(cell)
    return all(isinstance(s, ast.Assign) and isinstance(s.value, ast.Constant) for s in lines)


def _cells_above(cells: Sequence[str], declared: set[str]) -> Sequence[str]:
    """Of the cells that ran since the last opening, those that lead up to this one.

    They start at the parameters cell, which sets most of the `declared` names. If that was not run
    again, they are any cells just before this one that only set constants.
    """
    for at in reversed(range(len(cells))):
        if len(declared.intersection(_assigned(cells[at]))) > len(declared) / 2:
            return cells[at:]
    first = max(0, len(cells) - 1)
    while first and _sets_constants(cells[first - 1]):
        first -= 1
    return cells[first:]


@dataclass
class _Kernel:
    """What a kernel remembers from one opening of a study to the next."""

    above: set[str]  # the names that were set before the opening
    typed: list[str] = field(default_factory=list)  # those of the parameters cell
    read: dict[str, object] = field(default_factory=dict)  # the parameters' values
    cells_run: int = 0
    current: dict[str, str | None] = field(default_factory=dict)  # by place: see Watch.place
    opened: dict[str, str] = field(default_factory=dict)  # the same, of the last that succeeded
    latest: "Watch | None" = None

    def after_cell(self, cell: Any) -> None:
        if self.latest:
            self.latest.after_cell(cell.success)


def _kernel_of(namespace: Mapping[str, Any]) -> _Kernel | None:
    """None unless the namespace is that of a notebook."""
    shell = get_ipython()
    if shell is None or namespace is not shell.user_ns:
        return None
    if "compound_lib" not in shell.meta:
        shell.meta["compound_lib"] = _Kernel(above=set(namespace))
        shell.events.register("post_run_cell", shell.meta["compound_lib"].after_cell)
    return shell.meta["compound_lib"]


class Watch:
    """The parameters in a `namespace`, of which the `known` ones are a study's.

    `values` has those. `typed` has all of the parameters cell, with any of the notebook's own.
    Outside a notebook there is nothing to watch, and every known name counts.
    """

    def __init__(
        self,
        namespace: Mapping[str, Any],
        known: set[str],
        changes: Mapping[str, object],
        question: str | None = None,
    ) -> None:
        self.namespace = namespace
        self.place = repr([question, sorted(changes.items())])  # a later study here replaces it
        self.identity: str | None = None
        self.typed: dict[str, object] = {}
        self.values = {name: namespace[name] for name in known if name in namespace}
        self._kernel = _kernel_of(namespace)
        self._watched: dict[str, object] = {}
        self._was_outdated = False
        self._training_failed = False
        self._is_unfinished = False
        plain_warnings()
        if self._kernel:
            self._read_notebook(self._kernel, known)
            self._watched = {n: value for n, value in self.values.items() if n not in changes}
            self._kernel.current[self.place] = None

    def _read_notebook(self, kernel: _Kernel, known: set[str]) -> None:
        history = self.namespace.get("In", [])
        cells = history[kernel.cells_run :]
        if kernel.cells_run:
            cells = _cells_above(cells, set(kernel.read))
        kernel.cells_run = len(history)
        for cell in cells:
            names = _assigned(cell)
            kernel.above.update(names)
            if cell.startswith("# Parameters\n") or RunParameters.names().intersection(names):
                kernel.typed += names
        for name in known & kernel.above & self.values.keys():
            if _can_be_parameter(self.values[name]):  # else the name has found another use
                kernel.read[name] = self.values[name]
        self.values = {name: value for name, value in kernel.read.items() if name in self.values}
        present = {name: self.namespace.get(name, ...) for name in kernel.typed}
        self.typed = {name: value for name, value in present.items() if _is_plain(value)}
        _warn_of_misspelt(set(self.typed), known)

    def opened(self, identity: str) -> None:
        """The study is open. `identity` is equal for studies that give the same results."""
        if not (kernel := self._kernel):
            return
        if kernel.opened.get(self.place, identity) != identity:
            for name, value in self.namespace.items():
                if isinstance(value, pd.DataFrame | pd.Series) and name not in kernel.above:
                    value.attrs[OUTDATED] = True
        self.identity = identity
        kernel.current[self.place] = identity
        kernel.opened[self.place] = identity
        kernel.latest = self

    @property
    def in_notebook(self) -> bool:
        return self._kernel is not None

    def outdated(self) -> str | None:
        """Why the study no longer goes with the notebook's parameters, if it does not."""
        if not self._kernel:
            return None
        current = self._kernel.current[self.place]
        if current and current != self.identity:
            return OF_EARLIER_STUDY
        for name, then in self._watched.items():
            now = self.namespace.get(name, then)
            is_edit = isinstance(now, SCALAR) or (type(now) is type(then) and _is_plain(now))
            if is_edit and now != then:
                return (
                    f"{name} is now {now!r}, but the study still uses {then!r}. Run all cells "
                    "again. If that is a variable of your own, give it another name."
                )
        if not current:
            return "The study could not be opened again. Mend that, and run all cells again."
        return None

    def check(self) -> None:
        """Refuses, unless the study's results are the ones that the notebook now asks for."""
        reason = self.outdated() or (self._is_unfinished and UNFINISHED)
        if reason:
            raise InputError(reason)

    @contextmanager
    def training(self) -> Iterator[None]:
        """If this stops its cell, the variables that were to get its results hold older ones."""
        if reason := self.outdated():
            raise InputError(reason)
        self._is_unfinished = False
        try:
            yield
        except BaseException:
            self._training_failed = True
            raise

    def after_cell(self, succeeded: bool) -> None:
        if self._training_failed and not succeeded:
            self._is_unfinished = True
        self._training_failed = False
        reason = self.outdated()
        if succeeded and reason and self._was_outdated:  # so not at the edit itself
            print(f"Warning: {reason}", file=sys.stderr)
        self._was_outdated = bool(reason)


def _warn_of_misspelt(typed: set[str], known: set[str]) -> None:
    """No error, since a notebook may have parameters of its own."""
    for name in sorted(typed - known):
        for near in get_close_matches(name.lower(), known, 1, cutoff=0.79):
            warn(
                f"The study has no parameter {name!r}, and ignores it. If you meant {near!r}, "
                "correct it and restart the kernel."
            )
