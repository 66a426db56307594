"""What a study shows its reader, and keeps for the report."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib import pyplot
from matplotlib.figure import Figure

from compound_lib.files.paths import ShortNames
from compound_lib.files.tables import map_text
from compound_lib.plots import change_texts, description
from compound_lib.study import teaching
from compound_lib.study.namespace import Found
from compound_lib.study.output.folder import ResultFolder, file_name
from compound_lib.study.output.latex import latex_table
from compound_lib.study.output.live import Shown
from compound_lib.study.output.tables import as_sentence, rounded, to_html, verdict_lines


class SystemExit(Exception):
    """Ends a notebook early. papermill counts an exception of this name as success."""

    def _render_traceback_(self) -> list[str]:
        return []


class Showing:
    """`notice` is a caution that goes on every table and figure."""

    question: str | None = None  # its name, if it has an entry of its own in the result folder

    def __init__(self, notice: str, short: ShortNames) -> None:
        self.notice = notice
        self.short = short
        self.folder: ResultFolder | None = None
        self.found = Found({}, {}, [], in_notebook=False)
        self._shown = Shown()

    def say(self, text: str, caveat: bool = False, whole_paths: bool = False) -> None:
        """Shows a sentence. A `caveat` is repeated on the report's first page.

        The report names no folder of the user's, even if the sentence is shown with `whole_paths`.
        """
        if not get_ipython():
            print(text)
            return
        short = self.short(text)
        metadata: dict[str, object] = {"caveat": short} if caveat else {}
        display(as_sentence(text if whole_paths else short), raw=True, metadata=metadata)
        self._shown.note(as_sentence(short), metadata)

    def _with_notice(self, caption: str) -> str:
        return f"{caption} Data: {self.notice}." if self.notice else caption

    def latex(self, table: pd.DataFrame, caption: str, digits: int = 2) -> str:
        return latex_table(table, self._with_notice(caption), digits=digits)

    def table(
        self, table: Any, name: str, caption: str, digits: int = 2, rows: int | None = None
    ) -> None:
        """Keeps a DataFrame or a Series, and shows it: all of it, or so many `rows`."""
        if isinstance(table, pd.Series):
            table = table.to_frame("value" if table.name is None else table.name)
        table = map_text(table, self.short)
        caption = self.short(self._with_notice(caption))
        if self.folder:
            with self.folder.adding():
                self.folder.add_table(table, name, caption, digits, rows)
        table = table.iloc[:rows]
        text = f"{rounded(table, digits).to_string()}\n{caption}"
        shown = {"text/html": to_html(table, caption, digits), "text/plain": text}
        about: dict[str, object] = {"table": file_name(name)}
        if {"low", "high", "verdict"} <= set(table.columns):  # for the report's first page
            about |= {"verdicts": verdict_lines(table), "caption": caption}
        self._shown.show(shown, about)

    def figure(self, figure: Figure, name: str, shows: str = "") -> None:
        """`shows` describes it to a reader who cannot see it. By default, its labels do."""
        change_texts(figure, self.short)
        shows = self.short(shows or description(figure))
        if self.notice:
            figure.supxlabel(f"Data: {self.notice}", fontsize="x-small", color="dimgrey")
        if figure.get_layout_engine():  # once, and not for each copy: it is slow
            figure.draw_without_rendering()
            figure.set_layout_engine(None)
        if self.folder:
            with self.folder.adding():
                self.folder.add_figure(figure, name)
        pyplot.close(figure)  # or a notebook would show one of pyplot's again, below the cell
        self._shown.show(figure, {"figure": file_name(name), "shows": shows})

    def explore(
        self, view: Callable[[str], object], label: str, start: str | Sequence[str], ask: str = ""
    ) -> None:
        """A widget for the argument of `view`, under `ask`. In a batch run, just the first view."""
        if teaching.someone_is_there():
            if ask:
                self.say(ask)
            display(teaching.widget(view, label, start))
        elif start:
            first = start if isinstance(start, str) else start[0]
            self.say(f"{label}: {first}")
            teaching.show_view(view, first)

    def write_report(self) -> None:
        """Writes the report on the cells that have run, unless `compound-study run` is about to."""
        if self.folder and self.found.in_notebook and not self.folder.is_reserved():
            self._shown.write_report(self.folder, self.question or "study", self.short)
            self.say(f"The report is {self.folder.path / 'report.html'}.", whole_paths=True)

    def check(self, answer: object, expected: object, hint: str = "") -> None:
        self.say(teaching.feedback(answer, expected, hint))

    def stop(self, reason: str) -> None:
        self.say(reason, caveat=True)
        if teaching.someone_is_there() and (shell := get_ipython()):  # JupyterLab shows no error
            shell.set_custom_exc((SystemExit,), lambda *_, **__: [])
        raise SystemExit
