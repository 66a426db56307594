"""The version of some code on disk: a hash that changes when what the code computes may change.

Comments, docstrings, layout and the wording of messages do not count.
"""

import ast
import hashlib
import os
import site
import sys
import sysconfig
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(os.__file__).parent),
)
# Under both names, since Python may be reached through a link, as it is with Homebrew.
INSTALLED = tuple(f"{p}{os.sep}" for f in _LIBRARY_FOLDERS for p in (f, Path(f).resolve()))
EVERYTHING = "*"  # in place of a name, for a whole module
ON_IMPORT = ""  # in place of a name, for the statements that define nothing


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE.name


@cache
def is_installed(path: str) -> bool:
    return path.startswith(INSTALLED) or str(Path(path).resolve()).startswith(INSTALLED)


def _is_users_file(file: str | None) -> bool:
    return bool(file and file.endswith(".py") and not is_installed(file))


def is_users(module: str) -> bool:
    """Whether a module that is loaded is a notebook, a script or another file of the user's."""
    if module == "__main__" or module not in sys.modules:
        return True
    return not is_ours(module) and _is_users_file(getattr(sys.modules[module], "__file__", None))


def _our_file(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    files = [path.with_suffix(".py"), path / "__init__.py"]
    return next(filter(Path.is_file, files), None)


def _users_files(module: str) -> list[Path]:
    """Those of the whole package that the module is in. Nothing is imported."""
    top = module.partition(".")[0]
    spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    if spec is None:
        return []
    if spec.submodule_search_locations:
        folders = [f for f in spec.submodule_search_locations if not is_installed(f)]
        return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return [Path(str(spec.origin))] if _is_users_file(spec.origin) else []


def _parse(file: Path) -> ast.Module:
    """The file's code, without its docstrings and the text of its errors."""
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(node) is not None:
                node.body = node.body[1:]
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc.args = []
    return tree


def _imports(tree: ast.Module) -> dict[str, tuple[str, str]]:
    """For each name that is imported anywhere in the code: its module, and its name there."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                found[alias.asname or alias.name] = alias.name, EVERYTHING
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                found[alias.asname or alias.name] = node.module, alias.name
    return found


@dataclass(frozen=True)
class _Statement:
    text: str
    uses: set[str]


@cache
def _definitions(file: Path) -> tuple[dict[str, list[_Statement]], dict[str, tuple[str, str]]]:
    """The statements of one of our files, by the names that they define; and its imports."""
    tree = _parse(file)
    statements = defaultdict(list)
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined = [node.name]
        else:
            defined = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        statement = _Statement(ast.unparse(node), {name.id for name in names})
        for name in defined or [ON_IMPORT]:
            statements[name].append(statement)
    return dict(statements), _imports(tree)


def _our_code(module: str, name: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The code that defines one of our names, and the names that this code uses in turn."""
    file = _our_file(module)
    if file is None:
        return [], []
    statements, imports = _definitions(file)
    if name == EVERYTHING:
        return [], [(module, each) for each in [*statements, *imports]]
    if name in statements:
        used = {ON_IMPORT}.union(*(statement.uses for statement in statements[name]))
        texts = [statement.text for statement in statements[name]]
        return texts, [(module, each) for each in used]
    if name in imports and is_ours(imports[name][0]):
        return [], [imports[name]]
    if name in imports:
        return [f"{name} is {imports[name]}"], []
    if name and file.name == "__init__.py":
        return [], [(f"{module}.{name}", EVERYTHING)]
    return [], []


def _users_code(module: str) -> tuple[list[str], list[tuple[str, str]]]:
    """All the code of the user's package, and what it imports."""
    trees = [_parse(file) for file in _users_files(module)]
    imported = [source for tree in trees for source in _imports(tree).values()]
    return [ast.unparse(tree) for tree in trees], imported


def code_version(module: str, name: str = EVERYTHING) -> str:
    """A hash of a module, or of one name in a module of ours, with all the code that it uses."""
    texts: set[str] = set()
    waiting = [(module, name)]
    met = set(waiting)
    while waiting:
        module, name = waiting.pop()
        found, used = _our_code(module, name) if is_ours(module) else _users_code(module)
        texts.update(found)
        new = {pair if is_ours(pair[0]) else (pair[0], EVERYTHING) for pair in used} - met
        waiting.extend(new)
        met.update(new)
    return hashlib.sha256("\0".join(sorted(texts)).encode()).hexdigest()
