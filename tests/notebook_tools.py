"""For tests that execute notebooks and read what they leave."""

import re
import subprocess
import tomllib
from pathlib import Path

import nbformat
from matplotlib.image import imread

from compound_lib.study.notebooks import find_notebooks
from compound_lib.study.teaching import CORRECT, UNANSWERED

WRONG = tomllib.loads(Path(__file__).with_name("wrong_answers.toml").read_text("utf-8"))


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def outputs(path):
    return [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]


def report_text(folder):
    return "".join(page.read_text("utf-8") for page in folder.rglob("*.html"))


def with_answer(exercise, answer):
    return re.sub(r"(?m)^.*\.\.\.\n", lambda blank: f"{blank[0]}{answer}\n", exercise, count=1)


def run_all_again(notebook):
    """Cells for a second Run All. The first two that ran set the parameters."""
    again = "for _cell in In[1:3]:\n    get_ipython().run_cell(_cell, store_history=True)"
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    kept = [cell.source for cell in code[1:] if not tagged(cell, "exercise")]
    return [nbformat.v4.new_code_cell(source) for source in (again, *kept)]


def solved(names, folder, twice=()):
    """Copies of the notebooks, which end by running each check on wrong answers and the right.

    Those whose numbers are in `twice` are then run a second time in the same kernel.
    """
    folder.mkdir(exist_ok=True)
    for path in find_notebooks(names):
        notebook = nbformat.read(path, 4)
        for exercise, solution in zip(notebook.cells[:], notebook.cells[1:], strict=False):
            if tagged(exercise, "exercise"):
                code = re.search(r"```python\n(.*?)```", solution.source, re.DOTALL)[1]
                wrong = WRONG[re.search(r'hint="(.*)"', exercise.source)[1]]
                for answer in *wrong, code:
                    cell = nbformat.v4.new_code_cell(with_answer(exercise.source, answer))
                    cell.metadata.tags = ["exercise", "solved" if answer is code else "wrong"]
                    notebook.cells.append(cell)
        if path.name[:2] in twice:
            notebook.cells += run_all_again(notebook)
        nbformat.write(notebook, folder / path.name)
        yield folder / path.name


def assert_clean(folder):
    """No warning, log, dead widget or clipped figure reached a reader."""
    for notebook in (folder / "notebooks").iterdir():
        said = "".join(o.text for o in outputs(notebook) if o.get("name") == "stderr")
        assert re.sub(".* no vector in tiny.*\n", "", said) == ""  # it knows only English letters
        assert "jupyter.widget-view" not in notebook.read_text("utf-8")
    assert UNANSWERED not in report_text(folder)
    assert not (folder / "earlier").exists()
    for figure in folder.glob("figures/*.png"):
        pixels = imread(figure)
        assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) > 0.8, figure.name


def assert_solved(folder):
    for notebook in (folder / "notebooks").iterdir():
        cells = [cell for cell in nbformat.read(notebook, 4).cells if tagged(cell, "exercise")]
        assert len(cells) >= 4
        for cell in cells:
            expected = CORRECT if tagged(cell, "solved") else UNANSWERED
            expected = "Hint: " if tagged(cell, "wrong") else expected
            assert expected in cell.outputs[-1].data["text/html"], (notebook.name, cell.source)


def assert_tables_compile(folder, pdflatex, scratch):
    tables = [file.read_text("utf-8") + "\\clearpage" for file in folder.glob("tables/*.tex")]
    head = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}"
    (scratch / "all.tex").write_text("\n".join([head, *tables, "\\end{document}"]), "utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
    assert tables and done.returncode == 0, re.findall(r"^!.*", done.stdout, re.MULTILINE)
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout), "it runs off the page"
