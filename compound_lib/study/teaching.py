"""What a reader does in a notebook: answers exercises, and uses widgets."""

import tomllib
from collections.abc import Callable, Sequence
from math import isclose
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from compound_lib.errors import InputError

UNANSWERED = "Not answered yet."
CORRECT = "Correct."
HINTS = tomllib.loads(Path(__file__).with_name("hints.toml").read_text("utf-8"))
WIDGET_ROWS = 12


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
    if answer is ...:
        return UNANSWERED
    if answer is None:
        return "Not yet: that gives nothing. Is a `return` missing?"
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
        answer = " ".join(answer.lower().split()).strip(".")
        expected = str(expected).lower()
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
