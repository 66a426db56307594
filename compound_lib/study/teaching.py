"""What a reader can try in a notebook: exercises that check themselves, and widgets."""

from collections.abc import Callable, Sequence
from math import isclose
from numbers import Integral, Real
from typing import Any

from IPython import get_ipython
from IPython.display import display

from compound_lib.errors import InputError

UNANSWERED, CORRECT = "Not answered yet.", "Correct."


def feedback(answer: object, expected: object) -> str:
    """`expected` is text, a set, a whole number, or a float that may be missed by 0.5%."""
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
    return CORRECT if answer == expected else "Not yet. Have another look."


def someone_is_there() -> bool:
    """JupyterLab lets a cell ask its reader for input. papermill and nbconvert do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent()["content"].get("allow_stdin"))


def show_view(view: Callable[[str], object], choice: str) -> None:
    try:
        display(view(choice))
    except InputError as error:
        print(error)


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
