"""The methods that stand in a notebook, for benchmarks and tests to call."""

import ast
from collections.abc import Callable
from types import SimpleNamespace

import nbformat

from compound_lib.study.notebooks import find_notebooks


def _is_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        names = [node.id for node in ast.walk(statement.targets[0]) if isinstance(node, ast.Name)]
        return all(name.isupper() for name in names)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)


def definitions(
    number: str, edit: Callable[[str], str] = str, **variables: object
) -> SimpleNamespace:
    """A notebook's imports, constants and functions. They see `variables` as the notebook's own.

    `edit` changes the text of each cell first, as a reader might.
    """
    (path,) = find_notebooks([number])
    namespace = {"__name__": "__main__", **variables}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code" and "exercise" not in cell.metadata.get("tags", []):
            kept = list(filter(_is_definition, ast.parse(edit(cell.source)).body))
            exec(compile(ast.Module(kept, []), path.name, "exec"), namespace)
    return SimpleNamespace(**namespace)
