"""What a reader does in a notebook: edits its parameters, answers exercises and uses widgets."""

import ast
import re
import sys
import tomllib
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from math import isclose
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from compound_lib.errors import InputError, warn
from compound_lib.study.parameters import RunParameters

UNANSWERED, CORRECT = "Not answered yet.", "Correct."
HINTS = tomllib.loads(Path(__file__).with_name("hints.toml").read_text("utf-8"))
WIDGET_ROWS = 12


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)


def _assigned(source: str) -> list[str]:
    """The names that a cell sets, if it does nothing else."""
    try:
        body = ast.parse(source).body
    except SyntaxError:
        return []
    nodes = [node for line in body for node in ast.walk(line) if isinstance(node, ast.Name)]
    only = all(isinstance(line, ast.Assign | ast.AnnAssign) for line in body)
    return [node.id for node in nodes if only and isinstance(node.ctx, ast.Store)]


def typed_in(namespace: Mapping[str, Any]) -> dict[str, object]:
    """The values in a notebook's parameters cell, and in the one that papermill adds.

    A kernel sees no tags, so that is any cell run so far that sets a parameter of every notebook
    and does nothing but assign.
    """
    names = []
    for source in namespace.get("In", ()):
        assigned = _assigned(source)
        if source.startswith("# Parameters\n") or RunParameters.names() & {*assigned}:
            names += assigned
    return {name: namespace[name] for name in names if _is_plain(namespace.get(name, ...))}


def warn_of_misspelt(typed: set[str], known: set[str]) -> None:
    """No error, since a notebook may have parameters of its own."""
    for name in sorted(typed - known):
        for near in get_close_matches(name.lower(), known, 1, cutoff=0.79):
            warn(
                f"The study has no parameter {name!r}, and ignores it. If you meant {near!r}, "
                "correct it and restart the kernel."
            )


class Watch:
    """Notices when a cell of assignments gives a parameter another value than the study read."""

    def __init__(self, namespace: Mapping[str, Any], read: Mapping[str, object]) -> None:
        self.namespace, self.read, self.typed = namespace, read, dict(read)
        self.replaced = False

    def outdated(self) -> str | None:
        """Why the study's results no longer go with the notebook's parameters, if they do not."""
        for name, value in self.typed.items():
            if value != self.read[name]:
                said = f"{name} is now {value!r}, but the study still uses {self.read[name]!r}"
                return f"{said}. Run all cells again."
        if self.replaced:
            return "The study could not be opened again. Mend that, and run all cells again."
        return None

    def __call__(self, cell: Any) -> None:
        """Runs after each cell."""
        source = getattr(cell.info, "raw_cell", "")
        edited = self.read.keys() & _assigned(source)
        self.typed |= {
            n: self.namespace[n] for n in edited if _is_plain(self.namespace.get(n, ...))
        }
        if cell.error_in_exec and re.search(r"= *open_(study|question)\(.*globals", source):
            self.replaced = True
        if cell.success and not edited and (reason := self.outdated()):
            print(f"Warning: {reason}", file=sys.stderr)


def watch_for_edits(namespace: Mapping[str, Any], names: set[str]) -> Watch:
    watch = Watch(namespace, {name: namespace[name] for name in names})
    if shell := get_ipython():
        for earlier in shell.events.callbacks["post_run_cell"][:]:
            if isinstance(earlier, Watch):
                shell.events.unregister("post_run_cell", earlier)
        shell.events.register("post_run_cell", watch)
    return watch


def feedback(answer: object, expected: object, hint: str = "") -> str:
    """What to tell a reader who gave this answer. `hint` is text, or a key in hints.toml.

    `expected` is text, a set, a whole number, a float that may be missed by 0.5% or rounded, or a
    list of such cases.
    """
    hint = HINTS.get(hint, hint)
    if isinstance(answer, list) and isinstance(expected, list):
        cases = enumerate((feedback(*pair) for pair in zip(answer, expected, strict=True)), 1)
        failed = (said.replace("Not yet", f"Not yet, in case {n}") for n, said in cases)
        said = next((said for said in failed if said != CORRECT), CORRECT)
    else:
        said = _judged(answer, expected)
    return f"{said} Hint: {hint}" if hint and said not in (CORRECT, UNANSWERED) else said


def _is_rounded(answer: float, expected: float) -> bool:
    """To one decimal or more; or to a whole number, from 10 up."""
    digits = range(0 if abs(expected) >= 10 else 1, 5)
    return any(answer == round(expected, places) for places in digits)


def _judged(answer: object, expected: object) -> str:
    if answer is None or answer is ...:
        return UNANSWERED
    if isinstance(expected, Real):
        if not isinstance(answer, Real):
            return f"Not yet: the answer is one number, and yours is a {type(answer).__name__}."
        tolerance = 0 if isinstance(expected, Integral) else 0.005
        if isclose(answer, expected, rel_tol=tolerance, abs_tol=1e-6):
            return CORRECT
        if tolerance and _is_rounded(float(answer), float(expected)):
            return CORRECT
        return f"Not yet: {float(answer):.4g} is too {'low' if answer < expected else 'high'}."
    kind = str if isinstance(expected, str) else set
    if not isinstance(answer, kind):
        return f"Not yet: the answer is a {kind.__name__}, and yours is a {type(answer).__name__}."
    if isinstance(answer, str):
        answer, expected = " ".join(answer.lower().split()).strip("."), str(expected).lower()
    return CORRECT if answer == expected else "Not yet."


def someone_is_there() -> bool:
    """JupyterLab lets a cell ask its reader for input. papermill and nbconvert do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent()["content"].get("allow_stdin"))


def show_view(view: Callable[[str], object], choice: str) -> None:
    try:
        shown = view(choice)
    except InputError as error:
        print(error)
        return
    if isinstance(shown, pd.DataFrame) and len(shown) > WIDGET_ROWS:
        print(f"The first {WIDGET_ROWS} of {len(shown):,} rows:")
        shown = shown.head(WIDGET_ROWS)
    display(shown)


def widget(view: Callable[[str], object], label: str, start: str | Sequence[str]) -> Any:
    """A text box that holds `start`, or a list to click in, above the view of its value."""
    import ipywidgets

    style = {"description": label, "style": {"description_width": "initial"}}
    if isinstance(start, str):
        control = ipywidgets.Text(start, continuous_update=False, **style)
    else:
        control = ipywidgets.Select(options=start, rows=8, layout={"width": "40em"}, **style)
    output = ipywidgets.interactive_output(lambda v: show_view(view, v), {"v": control})
    return ipywidgets.VBox([control, output])
