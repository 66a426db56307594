"""The results that the notebooks are kept with, and the clean copies that are handed out."""

import csv
import html
import re
from pathlib import Path

import nbformat
import pytest
from notebook_tools import outputs, tagged

from benchmarks.publish import WITH_MORE_SEEDS
from compound_lib.errors import InputError
from compound_lib.study.notebooks import FOLDER, copy_notebooks, find_notebooks

TABLES = Path(__file__).parents[2] / "docs/tables"
FOR_OTHER_DATA = r"stop\(|label_sets\) == 1"  # answers that the default data does not get
PUBLISHED = find_notebooks(["all"])
each_published = pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.stem)


@each_published
def test_it_keeps_a_whole_default_run_and_nothing_of_the_machine(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    answers = [cell for cell in code if tagged(cell, "answer")]
    assert all(cell.outputs for cell in answers if not re.search(FOR_OTHER_DATA, cell.source))
    assert not [o for o in outputs(path) if o.output_type == "error" or o.get("name") == "stderr"]
    said = "".join(o.get("text") or o.data.get("text/plain", "") for o in outputs(path))
    assert not re.search(
        r"quick run|Data: sample|epoch_seconds|\r|%\||/(tmp|home|root|work|Users)/", said
    )
    assert path.stat().st_size < 1_000_000


@each_published
def test_its_tables_are_those_of_the_docs(path):
    for output in outputs(path):
        file = TABLES / f"{output.get('metadata', {}).get('table')}.csv"
        if not file.exists() or file.stem in WITH_MORE_SEEDS:
            continue
        head, _, body = output.data["text/html"].partition("<tbody>")
        rows = re.findall(r"(?s)<tr>(.*?)</tr>", body)
        headings = head.count("<tr") if "colspan" in head else 1
        stored = list(csv.reader(file.read_text("utf-8-sig").splitlines()))[headings:]
        for row, values in zip(rows, stored[: len(rows)], strict=True):
            shown = re.findall(r"<td[^>]*>(.*?)</td>", row)
            for cell, value in zip(shown, values[-len(shown) :], strict=True):
                if re.fullmatch(r"-?\d+\.\d+", cell):
                    last_digit = 0.1 ** len(cell.partition(".")[2])
                    assert float(cell) == pytest.approx(float(value), abs=last_digit), file.name
                else:
                    assert html.unescape(cell) == (value or "–"), file.name


@pytest.mark.parametrize("solutions", [True, False])
def test_copies_have_no_results_and_if_asked_no_solutions(tmp_path, solutions):
    copy_notebooks(tmp_path, solutions)
    copy_notebooks(tmp_path, solutions)  # as on the next day
    for path in find_notebooks(["all"]):
        cells = nbformat.read(tmp_path / path.name, 4).cells
        exercises = sum(tagged(cell, "exercise") for cell in cells)
        assert not outputs(tmp_path / path.name) and exercises
        assert sum("Solution" in cell.source for cell in cells) == exercises * solutions
    assert outputs(tmp_path / "00_overview.ipynb")


def test_homework_is_refused_where_the_solutions_are(cli, tmp_path):
    copy_notebooks(tmp_path)
    with pytest.raises(InputError, match="Name a new folder"):
        copy_notebooks(tmp_path, solutions=False)
    assert "Name a new folder" in cli("lab", FOLDER, "--no-solutions").stderr
