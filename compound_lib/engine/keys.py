"""A hash of anything that can decide a result: data by its content, and functions by their code.

The user's functions are hashed as they live in memory, with all that they refer to, since their
file may have been edited after the import. The package's own are hashed by their source files.
"""

import ast
import dis
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from compound_lib.engine.backend import Lazy

PACKAGE = Path(__file__).parent.parent
_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(os.__file__).parent),
)
# Under both names, since Python may be reached through a link, as it is with Homebrew.
INSTALLED = tuple(f"{p}{os.sep}" for f in _LIBRARY_FOLDERS for p in (f, Path(f).resolve()))
PLAIN = str, bytes, int, float, complex, type(None), type(...), np.generic, Path, range, slice


def _ours(name: str) -> bool:
    return name.partition(".")[0] == PACKAGE.name


@cache
def is_installed(path: str) -> bool:
    return path.startswith(INSTALLED) or str(Path(path).resolve()).startswith(INSTALLED)


def _users_file(file: str | None) -> bool:
    return bool(file and file.endswith(".py") and not is_installed(file))


def is_users(name: str) -> bool:
    """Whether a module that is loaded is a notebook, a script or another file of the user's."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or name not in sys.modules or (not _ours(name) and _users_file(file))


def _source_files(name: str) -> list[Path]:
    """Of one of our modules; or of all the user's package that it is in. Nothing is imported."""
    top, *below = name.split(".")
    if _ours(name):
        path = PACKAGE.joinpath(*below)
        return list(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]))
    spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    if spec and spec.submodule_search_locations:
        folders = [f for f in spec.submodule_search_locations if not is_installed(f)]
        return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return [Path(spec.origin)] if spec and spec.origin and _users_file(spec.origin) else []


def _parse(file: Path) -> tuple[str, list[str]]:
    """Its code without comments, docstrings and layout, and the names that it imports."""
    tree, names = ast.parse(file.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(node) is not None:
                node.body = node.body[1:]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return ast.unparse(tree), [name for name in names if _ours(name) or PACKAGE not in file.parents]


_parse_once = cache(_parse)


def code_version(module: str) -> str:
    """A hash that changes with any edit to the code of a module, or of what it imports."""
    texts, waiting, met = {}, [module], {module}
    while waiting:
        for file in _source_files(waiting.pop()):
            texts[file], names = (_parse_once if PACKAGE in file.parents else _parse)(file)
            waiting += set(names) - met
            met |= set(names)
    return hashlib.sha256("\0".join(sorted(texts.values())).encode()).hexdigest()


_our_version = cache(code_version)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)


def _argument(code: CodeType, step: dis.Instruction) -> object:
    """A constant by its value, so that a docstring, which shifts their numbers, changes nothing."""
    if step.opcode in dis.hasconst:
        return code.co_consts[step.arg or 0]
    return step.arg, step.argrepr


def _function_parts(function: FunctionType) -> list[object]:
    """Its code, all that it refers to, and the state of any file that it names."""
    steps, known = list(_instructions(function.__code__)), function.__globals__
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    used = {name: known[name] for name in sorted(loaded & known.keys())}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    constants = [step.argval for step in steps if step.opname == "LOAD_CONST"]
    values = [*constants, *used.values(), *enclosed, *(function.__defaults__ or ())]
    files = [v for v in values if isinstance(v, str | Path) and os.path.isfile(v)]  # noqa: PTH113
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
        enclosed,
        used,
        [stamp(Path(file)) for file in files],
        [code_version(step.argval) for step in steps if step.opname == "IMPORT_NAME"],
    ]


def _members(owner: object) -> dict[str, object]:
    """Without what Python and Keras note on a class or module, such as its file."""
    return {
        name: member
        for name, member in vars(owner).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_", "_api_"))
    }


class Fingerprint:
    """The hash of some values. `modules` names the user's modules whose code went into it."""

    def __init__(self, *values: object) -> None:
        self._hash = hashlib.sha256()
        self._met: dict[int, tuple[int, object]] = {}
        self.modules: set[str] = set()
        for value in values:
            self._add(value)
        self.hex = self._hash.hexdigest()

    def _add(self, value: Any) -> None:
        if isinstance(value, PLAIN):
            self._hash.update(repr(value).encode() + b"\0")
        elif isinstance(value, np.ndarray) and value.dtype != object:
            self._hash.update(f"{value.dtype}{value.shape}".encode())
            self._hash.update(np.ascontiguousarray(value).data)
        elif isinstance(value, FunctionType | type | ModuleType | Lazy):
            self._add_code(value)
        else:
            parts = self._parts(value)
            self._add(f"{type(value).__name__} of {len(parts)}")
            for part in parts:
                self._add(part)

    def _add_code(self, value: Any) -> None:
        if id(value) in self._met:  # code may refer to itself
            return self._add(self._met[id(value)][0])
        self._met[id(value)] = len(self._met), value
        whole = isinstance(value, ModuleType | Lazy)
        module = value.__name__ if whole else value.__module__ or ""
        users = not isinstance(value, Lazy) and is_users(module)
        if users:
            self.modules.add(module)
        if isinstance(value, FunctionType) and (users or "SHOWN_IN" in value.__globals__):
            return self._add(_function_parts(value))
        if users:
            return self._add([getattr(value, "__bases__", ()), _members(value)])
        name = "" if whole else value.__qualname__
        held = getattr(value, "__closure__", None) or ()  # as a library's decorator holds ours
        inside = [c.cell_contents for c in held if "<locals>" in name or vars(value)]
        self._add([module, name, _ours(module) and _our_version(module), inside])

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case list() | tuple() | np.ndarray():
                return list(value)
            case set() | frozenset():
                return sorted(map(digest, value))
            case Mapping():
                return list(value.items())
            case pd.DataFrame() | pd.Series() | pd.Index():
                rows = pd.util.hash_pandas_object(value).to_numpy()
                return [list(getattr(value, "columns", ())), rows]
            case CodeType():
                steps = [(step.opname, _argument(value, step)) for step in dis.Bytecode(value)]
                return [value.co_argcount, value.co_varnames, value.co_exceptiontable, steps]
            case partial():
                return [value.func, value.args, value.keywords]
            case MethodType():
                return [value.__func__, value.__self__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget, value.fset]
        if is_dataclass(value):
            names = [field.name for field in fields(value) if field.compare]
            return [type(value), *(getattr(value, name) for name in names)]
        return [type(value), getattr(value, "__wrapped__", None), cloudpickle.dumps(value)]


def digest(*values: object) -> str:
    return Fingerprint(*values).hex


def stamp(path: Path) -> list[tuple[object, ...]]:
    """What changes when a file does, or any file in a folder. Only a file's ends are read."""

    def of(file: Path) -> tuple[object, ...]:
        about = file.stat()
        with file.open("rb") as content:
            ends = hashlib.sha256(content.read(2**20))
            content.seek(max(0, about.st_size - 2**20))
            ends.update(content.read())
        times = about.st_mtime_ns, about.st_ctime_ns
        return str(file.resolve()), about.st_size, *times, ends.hexdigest()

    return [of(file) for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
