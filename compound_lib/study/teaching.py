"""What a reader does in a notebook: edits its parameters, answers exercises and uses widgets."""

import ast
import sys
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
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


class _Watch:
    """Speaks after each cell that runs while a parameter differs from what the study read."""

    def __init__(self, read: Mapping[str, object]) -> None:
        self.read, self.typed = read, dict(read)

    def __call__(self, cell: Any) -> None:
        edited = {}
        with suppress(SyntaxError, ValueError, AttributeError):  # any cell but `name = literal`
            lines: list[Any] = ast.parse(cell.info.raw_cell).body
            edited = {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
        self.typed |= {name: edited[name] for name in edited.keys() & self.read.keys()}
        for name, value in self.typed.items():
            if value != self.read[name] and not edited:
                said = f"{name} is now {value!r}, but the study still uses {self.read[name]!r}"
                print(f"Warning: {said}. Run all cells again.", file=sys.stderr)


def watch_for_edits(read: Mapping[str, object]) -> None:
    if shell := get_ipython():
        for earlier in shell.events.callbacks["post_run_cell"][:]:
            if isinstance(earlier, _Watch):
                shell.events.unregister("post_run_cell", earlier)
        shell.events.register("post_run_cell", _Watch(read))


def feedback(answer: object, expected: object, hint: str = "") -> str:
    """What to tell a reader who gave this answer. `hint` is text, or a key in hints.toml.

    `expected` is text, a set, a whole number, a float that may be missed by 0.5%, or a list of
    such cases.
    """
    hint = HINTS.get(hint, hint)
    if isinstance(answer, list) and isinstance(expected, list):
        cases = enumerate((feedback(*pair) for pair in zip(answer, expected, strict=True)), 1)
        failed = (said.replace("Not yet", f"Not yet, in case {n}") for n, said in cases)
        said = next((said for said in failed if said != CORRECT), CORRECT)
    else:
        said = _judged(answer, expected)
    return f"{said} Hint: {hint}" if hint and said not in (CORRECT, UNANSWERED) else said


def _judged(answer: object, expected: object) -> str:
    if answer is None or answer is ...:
        return UNANSWERED
    if isinstance(expected, Real):
        if not isinstance(answer, Real):
            return f"Not yet: the answer is one number, and yours is a {type(answer).__name__}."
        tolerance = 0 if isinstance(expected, Integral) else 0.005
        if isclose(answer, expected, rel_tol=tolerance, abs_tol=1e-6):
            return CORRECT
        return f"Not yet: {float(answer):.4g} is too {'low' if answer < expected else 'high'}."
    kind = str if isinstance(expected, str) else set
    if not isinstance(answer, kind):
        return f"Not yet: the answer is a {kind.__name__}, and yours is a {type(answer).__name__}."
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
