"""Problems that are the user's to fix, and are shown without a traceback."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

reading = logging.getLogger("compound_lib.reading")  # the commands show how each file was read
shown_warnings: set[str] = set()
NO_WHOLE_TEXTS = "We classify compounds and tag words, and cannot learn labels of whole texts."
PLAINER = {
    "int_parsing": "Input should be a whole number",
    "float_parsing": "Input should be a number",
    "bool_parsing": "Input should be true or false",
}


class InputError(ValueError):
    """A file, name or parameter cannot be used. The message says which, and why."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter and papermill show."""
        return [f"{type(self).__name__}: {self}"]


class UnavailableError(InputError):
    """A file is neither on disk nor reachable."""


class DataWarning(UserWarning):
    """The work goes on, but the user should know."""


@contextmanager
def readings() -> Iterator[list[str]]:
    """Collects the lines on how each file was read, for a notebook to show."""
    lines: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        lines.append(record.getMessage())
        return True

    level = reading.level
    reading.setLevel(logging.INFO)
    reading.addFilter(note)
    try:
        yield lines
    finally:
        reading.removeFilter(note)
        reading.setLevel(level)


def explained(error: Any, values: Mapping[str, object]) -> InputError:
    """One of pydantic's errors on these values, in plain words."""
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return InputError(str(problem["ctx"]["error"]))
    name = str(problem["loc"][0])
    rule = PLAINER.get(problem["type"], problem["msg"])
    return InputError(f"{rule.replace('Input should', f'{name} must')}, not {values[name]!r}")


def some_of(names: Iterable[object], most: int = 10) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    return ", ".join(listed if len(listed) <= most else [*listed[:most], "…"]) or "none"


def counted(number: int, noun: str) -> str:
    """Such as "1 compound" or "1,200 compounds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=3)


def plain_warnings() -> None:
    """A warning about the user's data is shown as its message, without our file and line.

    Earlier warnings are forgotten: they are no part of a new report, and are given again if due.
    """
    shown_warnings.clear()
    warnings.filterwarnings("default", category=DataWarning, append=True)
    usual = warnings.formatwarning

    def format_warning(message: object, category: type[Warning], *args: object) -> str:
        if issubclass(category, DataWarning):
            shown_warnings.add(f"Warning: {message}")
            return f"Warning: {message}\n"
        return usual(message, category, *args)  # type: ignore[arg-type]

    warnings.formatwarning = format_warning  # type: ignore[assignment]
