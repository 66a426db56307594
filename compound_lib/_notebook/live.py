"""A notebook as it stands in a running kernel, for a report that no command writes."""

import json
from difflib import SequenceMatcher

import nbformat
from IPython import get_ipython
from IPython.display import display

from compound_lib._errors import shown_warnings
from compound_lib._files.paths import ShortNames
from compound_lib._notebook.folder import ResultFolder, file_name

ALIKE = 0.6  # with this share in common, a cell is one of ours that a reader has edited


class Shown:
    """What a study has shown, by the number of the cell that was running."""

    def __init__(self) -> None:
        self.outputs: dict[int, list[nbformat.NotebookNode]] = {}

    def show(self, shown: object, metadata: dict[str, object]) -> None:
        """`shown` is a figure, or a text in each of its formats."""
        is_raw = isinstance(shown, dict)
        display(shown, raw=is_raw, metadata=metadata)
        self.note(shown if isinstance(shown, dict) else {}, metadata)

    def note(self, data: dict[str, str], metadata: dict[str, object]) -> None:
        output = nbformat.v4.new_output("display_data", data, metadata=metadata)
        self.outputs.setdefault(len(_cells_run()) - 1, []).append(output)

    def write_report(self, folder: ResultFolder, question: str, short: ShortNames) -> None:
        """The text between the cells is that of our notebook on the question, if there is one."""
        from compound_lib._notebook.notebooks import find_notebooks, question_of  # slow to import
        from compound_lib._notebook.report import write_report

        ours = [path for path in find_notebooks(["all"]) if question_of(path) == question]
        notebook = nbformat.read(ours[0], 4) if ours else nbformat.v4.new_notebook()
        name = ours[0].name if ours else f"{file_name(question)}.ipynb"
        self._fill(notebook, short)
        folder.refuse_if_foreign([name])
        folder.write(f"notebooks/{name}", json.dumps(notebook, indent=1, ensure_ascii=False))
        write_report(folder)

    def _fill(self, notebook: nbformat.NotebookNode, short: ShortNames) -> None:
        """Puts what each cell last showed in the place of our cell that is most like it.

        The code stays out, since a kernel's history may hold anything.
        """
        code = [at for at, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
        cells = {(at, ""): cell for at, cell in enumerate(notebook.cells) if at not in code}
        history = _cells_run()
        at = 0
        for number, outputs in self.outputs.items():
            source = history[number]
            shares = {n: _in_common(source, notebook.cells[n].source) for n in code}
            cell = nbformat.v4.new_code_cell(outputs=outputs)
            if max(shares.values(), default=0) >= ALIKE:
                at = max(shares, key=shares.__getitem__)
                cell.metadata = notebook.cells[at].metadata
                cells[at, ""] = cell
            else:
                cells[at, source] = cell
        notebook.cells = [
            cells[key] for key in sorted(cells, key=lambda key: (key[0], bool(key[1])))
        ]
        warned = "".join(f"{short(line)}\n" for line in sorted(shown_warnings))
        stream = nbformat.v4.new_output("stream", text=warned)
        notebook.cells.insert(1, nbformat.v4.new_code_cell(outputs=[stream]))
        notebook.metadata["papermill"] = {}  # which marks a notebook as an executed one


def _cells_run() -> list[str]:
    shell = get_ipython()
    return list(shell.history_manager.input_hist_raw) if shell else []


def _in_common(source: str, other: str) -> float:
    return SequenceMatcher(None, source.split(), other.split(), autojunk=False).ratio()
