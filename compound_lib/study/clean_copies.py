"""A notebook as it is handed out. The wheel's build runs this file, so it imports none of ours."""

import json
from pathlib import Path

OVERVIEW = "00_overview.ipynb"  # is there to be read, and so keeps its results


def clean_copy(path: Path, solutions: bool = True) -> str:
    """The notebook's text with no results, and if asked with no solutions to its exercises."""
    notebook = json.loads(path.read_bytes())
    cells = []
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and path.name != OVERVIEW:
            cell.update(outputs=[], execution_count=None)
        if solutions or "solution" not in cell["metadata"].get("tags", []):
            cells.append(cell)
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False) + "\n"
