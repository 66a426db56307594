"""A hash of anything that can decide a result: data by its content, and functions by their code.

The user's functions are hashed as they live in memory, with all that they refer to, since their
file may have been edited after the import. The package's own are hashed by their source.
"""

import dis
import hashlib
import io
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial, update_wrapper
from inspect import CO_VARARGS, CO_VARKEYWORDS
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import pandas as pd

from compound_lib.jobs.backend import Lazy
from compound_lib.jobs.code_versions import EVERYTHING, code_version, is_ours, is_users
from compound_lib.jobs.files_read import named_files, stamp

PLAIN = str, bytes, int, float, complex, type(None), type(...), np.generic, Path, range, slice
BOOKKEEPING = "PUSH_NULL", "PRECALL", "RESUME", "NOP", "EXTENDED_ARG"  # they compute nothing
_our_version = cache(code_version)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Its own, and those of the functions that it defines."""
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)


def _steps(code: CodeType) -> list[object]:
    """What the code does, without the names of its variables or the way Python chose to call."""
    instructions = [step for step in dis.get_instructions(code) if step.opname not in BOOKKEEPING]
    offsets = [step.offset for step in instructions]
    steps: list[object] = []
    for step in instructions:
        argument: object = step.arg
        if step.opcode in dis.hasconst:
            argument = [code.co_consts[step.arg or 0]]
        elif step.opcode in dis.hasname:
            argument = step.argval.encode()  # as bytes, since such a name names no file
        elif step.opcode in dis.hasjrel:
            argument = bisect_left(offsets, step.argval)
        steps += [step.opname.replace("LOAD_METHOD", "LOAD_ATTR").encode(), argument]
    return steps


def _code_parts(code: CodeType) -> list[object]:
    """Its steps, how it handles errors, and how it takes its arguments."""
    takes_more = code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
    names = " ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    return [code.co_argcount, takes_more, names.encode(), code.co_exceptiontable, _steps(code)]


def _globals_used(function: FunctionType) -> dict[str, object]:
    steps = _instructions(function.__code__)
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    known = function.__globals__
    return {name: known[name] for name in sorted(loaded & known.keys())}


def as_defined_now(value: Any, copies: dict[FunctionType, Any] | None = None) -> Any:
    """A copy of a user's function, whose global names go on meaning what they do now."""
    copies = {} if copies is None else copies
    now = partial(as_defined_now, copies=copies)
    if isinstance(value, partial):
        copy: Any = partial(now(value.func), *value.args, **value.keywords)
    elif not (isinstance(value, FunctionType) and is_users(value.__module__ or "")):
        return value
    elif value in copies:
        return copies[value]
    else:
        known = {name: value.__globals__.get(name) for name in ("__name__", "__package__")}
        copy = FunctionType(value.__code__, known, None, value.__defaults__, value.__closure__)
        copy.__kwdefaults__ = value.__kwdefaults__
        copies[value] = update_wrapper(copy, value, updated=())
        del copy.__wrapped__
        known |= {name: now(used) for name, used in _globals_used(value).items()}
    vars(copy).update({name: now(mark) for name, mark in vars(value).items()})
    return copy


def _function_parts(function: FunctionType) -> list[object]:
    """Its code, and all that it refers to."""
    steps = _instructions(function.__code__)
    used = _globals_used(function)
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
        enclosed,
        {name.encode(): value for name, value in used.items()},
        [code_version(module) for module in imported],
    ]


def _members(owner: object) -> dict[str, object]:
    """Without what Python and Keras note on a class or module, such as its file."""
    return {
        name: member
        for name, member in vars(owner).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_", "_api_"))
    }


def _library_parts(value: Any, module: str, name: str) -> list[object]:
    """Code of an installed library counts by its name, and our own by its source too."""
    home = module
    if is_ours(module):
        defined = name.partition(".")[0]  # a lambda has no name to be found by
        home = _our_version(module, defined if defined.isidentifier() else EVERYTHING)
    enclosed = []
    closure = getattr(value, "__closure__", None)
    if closure and ("<locals>" in name or vars(value)):  # as a library's decorator holds ours
        enclosed = [cell.cell_contents for cell in closure]
    return [f"{home} {name}".encode(), enclosed]


def _cells(column: pd.Series | pd.Index) -> list[object]:
    """pandas hashes an object by its text, and a categorical without its order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [column.dtype.categories, column.dtype.ordered, column.array.codes]
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return list(column)
    return [str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy()]


def _beyond_items(container: object) -> list[object]:
    """What a subclass may add, such as the factory of a `defaultdict`."""
    if type(container).__module__ == "builtins":
        return []
    factory = getattr(container, "default_factory", None)
    return [type(container), factory, getattr(container, "__dict__", None)]


class _SteadyPickler(cloudpickle.Pickler):
    """Sets aside what pickles differently in each process: the user's code, and sets of texts."""

    aside: list[object]

    def persistent_id(self, value: Any) -> int | None:
        is_code = isinstance(value, FunctionType | type) and is_users(value.__module__ or "")
        is_set = type(value) in (set, frozenset) and all(isinstance(x, PLAIN) for x in value)
        if not (is_code or is_set):
            return None
        self.aside.append(value)
        return len(self.aside)

    @classmethod
    def parts(cls, value: object) -> list[object]:
        pickled = io.BytesIO()
        pickler = cls(pickled)
        pickler.aside = []
        pickler.dump(value)
        return [pickled.getvalue(), *pickler.aside]


class _Met(NamedTuple):
    number: int
    value: object  # kept alive, so that no other object gets its id


class Fingerprint:
    """The hash of some values. `modules` names the user's modules whose code went into it.

    If there are any, `hex` also covers the files that the values name. `without_files` does not.
    """

    def __init__(self, *values: object) -> None:
        self._hash = hashlib.sha256()
        self._met: dict[int, _Met] = {}
        self.modules: set[str] = set()
        self._texts: set[str] = set()
        for value in values:
            self._add(value)
        self.without_files = self._hash.hexdigest()
        if self.modules:
            for file in named_files(self._texts):
                self._add(stamp(Path(file)))
        self.hex = self._hash.hexdigest()

    def _add(self, value: Any) -> None:
        if isinstance(value, PLAIN):
            self._hash.update(repr(value).encode() + b"\0")
            if isinstance(value, str | Path):
                self._texts.add(str(value))
        elif isinstance(value, np.ndarray) and value.dtype != object:
            self._hash.update(f"{value.dtype}{value.shape}".encode())
            self._hash.update(np.ascontiguousarray(value).data)
            if isinstance(value, np.ma.MaskedArray):
                self._add(np.ma.getmaskarray(value))
        elif isinstance(value, FunctionType | type | ModuleType | Lazy):
            self._add_code(value)
        else:
            parts = self._parts(value)
            self._add(f"{type(value).__name__} of {len(parts)}")
            for part in parts:
                self._add(part)

    def _add_code(self, value: Any) -> None:
        """A function, a class or a module."""
        if id(value) in self._met:  # code may refer to itself
            self._add(self._met[id(value)].number)
            return
        self._met[id(value)] = _Met(len(self._met), value)

        is_module = isinstance(value, ModuleType | Lazy)
        module = value.__name__ if is_module else value.__module__ or ""
        is_of_user = not isinstance(value, Lazy) and is_users(module)
        if is_of_user:
            self.modules.add(module)

        is_function = isinstance(value, FunctionType)
        if is_function and (is_of_user or "SHOWN_IN" in value.__globals__):
            self._add(_function_parts(value))
        elif is_of_user:
            self._add([getattr(value, "__bases__", ()), _members(value)])
        else:
            self._add(_library_parts(value, module, "" if is_module else value.__qualname__))

    def _parts(self, value: Any) -> list[Any]:
        """What a container or any other object is made of."""
        match value:
            case list() | tuple() | np.ndarray():
                return [*value, *_beyond_items(value)]
            case set() | frozenset():
                return [*sorted(map(digest, value)), *_beyond_items(value)]
            case Mapping():
                return [*value.items(), *_beyond_items(value)]
            case pd.DataFrame():
                return [value.index, value.columns, *(_cells(own) for _, own in value.items())]
            case pd.Series():
                return [value.index, value.name, _cells(value)]
            case pd.Index():
                levels = map(value.get_level_values, range(value.nlevels))
                return [list(value.names), *map(_cells, levels)]
            case CodeType():
                return _code_parts(value)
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
        return [type(value), getattr(value, "__wrapped__", None), *_SteadyPickler.parts(value)]


def digest(*values: object) -> str:
    return Fingerprint(*values).hex
