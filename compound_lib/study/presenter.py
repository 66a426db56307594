"""What a notebook shows: tables, figures and computed sentences, also kept in the result folder."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, display
from matplotlib.figure import Figure

from compound_lib.errors import DataWarning
from compound_lib.study.export import paragraph, to_html, to_latex, verdict_lines
from compound_lib.study.folder import ResultFolder, file_name
from compound_lib.study.teaching import feedback, show_view, someone_is_there, widget


class SystemExit(Exception):
    """Ends a notebook early. papermill counts an exception of this name as success."""

    def _render_traceback_(self) -> list[str]:
        return []


def plain_warnings() -> None:
    """A warning about the user's data is shown as its message, without our file and line."""
    usual = warnings.formatwarning

    def format_warning(message: object, category: type[Warning], *args: object) -> str:
        if issubclass(category, DataWarning):
            return f"Warning: {message}\n"
        return usual(message, category, *args)  # type: ignore[arg-type]

    warnings.formatwarning = format_warning  # type: ignore[assignment]


class Presenter:
    folder: ResultFolder | None = None
    notice = ""

    def say(self, text: str) -> None:
        if get_ipython():
            display(HTML(paragraph(text)))
        else:
            print(text)

    def keep_in(self, out: str, description: dict[str, Any], question: str | None = None) -> None:
        self.folder = ResultFolder(out)
        if aside := self.folder.start(description, question):
            self.say(f"{out} held results for other data or settings. They are now in {aside}.")

    def _noted(self, caption: str) -> str:
        return f"{caption} Data: {self.notice}." if self.notice else caption

    def latex(self, table: pd.DataFrame, caption: str, digits: int = 2) -> str:
        return to_latex(table, self._noted(caption), digits)

    def table(self, table: pd.DataFrame, name: str, caption: str, digits: int = 2) -> None:
        caption = self._noted(caption)
        if self.folder:
            self.folder.add_table(table, name, caption, digits)
        shown = {"text/html": to_html(table, caption, digits), "text/plain": table.to_string()}
        about: dict[str, object] = {"table": file_name(name)}
        if {"low", "high", "verdict"} <= set(table.columns):  # for the report's first page
            about |= {"verdicts": verdict_lines(table), "caption": caption}
        display(shown, raw=True, metadata=about)

    def figure(self, figure: Figure, name: str) -> None:
        if self.notice:
            figure.supxlabel(f"Data: {self.notice}", fontsize="x-small", color="dimgrey")
        if layout := figure.get_layout_engine():  # once, and not for each copy: it is slow
            layout.execute(figure)
            figure.set_layout_engine(None)
        if self.folder:
            self.folder.add_figure(figure, name)
        display(figure, metadata={"figure": file_name(name)})

    def explore(
        self, view: Callable[[str], object], label: str, start: str | Sequence[str]
    ) -> None:
        """A widget for the argument of `view`. In a batch run, the view of its first value."""
        if someone_is_there():
            display(widget(view, label, start))
        elif start:
            first = start if isinstance(start, str) else start[0]
            self.say(f"{label}: {first}. (In JupyterLab you can change this.)")
            show_view(view, first)

    def check(self, answer: object, expected: object) -> None:
        self.say(feedback(answer, expected))

    def stop(self, reason: str) -> None:
        self.say(reason)
        raise SystemExit
