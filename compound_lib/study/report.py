"""index.html: the findings, then every executed notebook, in one file that needs no network."""

from pathlib import Path

import jinja2
import nbformat
from nbconvert.filters import markdown2html_mistune, strip_ansi

from compound_lib.study.folder import ResultFolder


def _title(notebook: nbformat.NotebookNode, otherwise: str) -> str:
    headings = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return next((text.splitlines()[0][2:] for text in headings if text[:2] == "# "), otherwise)


def write_report(folder: ResultFolder) -> None:
    """The outputs of cells tagged `finding` are repeated at the top."""
    paths = sorted((folder.path / "notebooks").glob("*.ipynb"))
    notebooks = {path.stem: nbformat.read(path, as_version=4) for path in paths}
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"markdown": markdown2html_mistune, "plain": strip_ansi}
    template = pages.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    cells = [cell for notebook in notebooks.values() for cell in notebook.cells]
    page = template.render(
        run=folder.description(),
        notebooks=notebooks,
        titles={name: _title(notebook, name) for name, notebook in notebooks.items()},
        findings=[cell for cell in cells if "finding" in cell.metadata.get("tags", [])],
    )
    folder.write("index.html", page)
