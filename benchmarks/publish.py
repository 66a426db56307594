"""Keeps notebooks with the results of their default run: python -m benchmarks.publish 07 16

Those tables and figures of the run that the docs hold are renewed too.
"""

import base64
import io
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from PIL import Image

from benchmarks.taggers import TABLES
from compound_lib.study.notebooks import find_notebooks
from compound_lib.study.output.report import without_progress

Node = nbformat.NotebookNode
WIDGET = "application/vnd.jupyter.widget-view+json"  # in a batch run, a download's progress bar
WITH_MORE_SEEDS = "second_task", "chosen_words", "inflection_scores", "inflection_verdicts"


def in_fewer_colours(png: str) -> str:
    """That takes a chart to a third of its size."""
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    smaller = io.BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        smaller, "png", optimize=True
    )
    return base64.b64encode(smaller.getvalue()).decode()


def for_readers(cell: Node) -> list[Node]:
    """The cell's outputs, with no progress bars. An unanswered exercise gets none."""
    if "exercise" in cell.metadata.get("tags", []):
        return []
    for output in cell.outputs:
        if "text" in output:
            output.text = without_progress(output.text)
        if "image/png" in output.get("data", {}):
            output.data["image/png"] = in_fewer_colours(output.data["image/png"])
    outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
    return [output for output in outputs if output.get("text") != ""]


def keep_results(path: Path, results: Path) -> None:
    """Only the outputs are taken, since papermill adds times and a cell of its own."""
    executed = nbformat.read(results / "notebooks" / path.name, 4)
    ran = {cell.id: cell for cell in executed.cells}
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, 1):
        cell.execution_count = count
        cell.outputs = for_readers(ran[cell.id])
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    nbformat.write(notebook, path)
    for file in *results.glob("tables/*.csv"), *results.glob("figures/*.png"):
        kept = TABLES.parent / file.relative_to(results)
        if kept.exists() and file.stem not in WITH_MORE_SEEDS:
            shutil.copy(file, kept)


if __name__ == "__main__":
    command = Path(sys.executable).with_name("compound-study")
    for path in find_notebooks(sys.argv[1:]):
        with TemporaryDirectory() as place:
            subprocess.run([str(command), "run", path.stem], cwd=place, check=True)
            keep_results(path, Path(place, "results"))
