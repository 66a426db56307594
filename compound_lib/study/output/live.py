"""A notebook as it stands in a running kernel, for a report that no command writes."""

import json

import nbformat
from IPython import get_ipython
from IPython.display import display
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from compound_lib.errors import shown_warnings
from compound_lib.files.paths import ShortNames
from compound_lib.files.text import write_text
from compound_lib.study.output.folder import ResultFolder, file_name


class Shown:
    """What a study has shown, by the text of the cell that showed it."""

    def __init__(self) -> None:
        self.cells: dict[str, nbformat.NotebookNode] = {}

    def show(self, shown: object, metadata: dict[str, object]) -> None:
        """`shown` is a figure, or a text in each of its formats."""
        if get_ipython():
            display(shown, raw=isinstance(shown, dict), metadata=metadata)
        elif isinstance(shown, dict):
            print(shown["text/plain"])
        self.note(shown if isinstance(shown, dict) else {}, metadata)

    def note(self, data: dict[str, str], metadata: dict[str, object]) -> None:
        """A cell that runs again replaces what it showed."""
        shell = get_ipython()
        history = shell.history_manager.input_hist_raw if shell else [""]
        source = history[-1].strip()
        if source not in self.cells or self.cells[source].execution_count != len(history):
            self.cells[source] = new_code_cell(execution_count=len(history))
        self.cells[source].outputs.append(new_output("display_data", data, metadata=metadata))

    def write_report(self, folder: ResultFolder, question: str, short: ShortNames) -> None:
        """In the text of our notebook on the question, if there is one. The code stays out."""
        from compound_lib.study.notebooks import find_notebooks, question_of  # slow to import
        from compound_lib.study.output.report import write_report

        ours = [path for path in find_notebooks(["all"]) if question_of(path) == question]
        notebook = nbformat.read(ours[0], 4) if ours else new_notebook()
        name = ours[0].name if ours else f"{file_name(question)}.ipynb"
        others = dict(self.cells)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = others.pop(cell.source, new_code_cell()).outputs
                cell.source = ""
        notebook.cells = [cell for cell in notebook.cells if cell.source or cell.outputs]
        if others:
            notebook.cells += [new_markdown_cell("## From your own cells"), *others.values()]
        warned = "".join(f"{short(line)}\n" for line in sorted(shown_warnings))
        notebook.cells.insert(1, new_code_cell(outputs=[new_output("stream", text=warned)]))
        notebook.metadata["papermill"] = {}  # which marks a notebook as an executed one
        write_text(folder.add_notebook(name), [json.dumps(notebook, indent=1, ensure_ascii=False)])
        write_report(folder)
