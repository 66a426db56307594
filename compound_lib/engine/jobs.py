"""A job: a function and its inputs, keyed by both. Any model of either part is trained as one."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from compound_lib.engine.cache import cache_folder
from compound_lib.engine.keys import PACKAGE, Fingerprint, digest, is_installed, stamp
from compound_lib.engine.training import forget_graphs
from compound_lib.io.archives import Arrays

SYSTEM = "/proc/", "/sys/", "/etc/", "/usr/"
_watchers: list[set[str]] = []  # for each job that is running, the files that it has opened


class Deferred(partial[Any]):
    """An input that is computed only when its job starts. Its key is that of the call."""


class Job:
    """`work(**inputs)` returns arrays.

    An input may be another job, or a list of jobs: `work` then gets their results.
    """

    size = 1.0  # its work beside that of the jobs that run with it, to estimate the time left

    def __init__(self, work: Callable[..., Arrays], **inputs: Any) -> None:
        self.work, self.inputs = work, inputs

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("inputs", ()):
            raise AttributeError(name)
        return self.inputs[name]

    def of_size(self, size: float) -> "Job":
        self.size = size
        return self

    def but(self, **changes: Any) -> "Job":
        return Job(self.work, **self.inputs | changes)

    def _map_jobs(self, change: Callable[["Job"], object]) -> dict[str, Any]:
        """The inputs, with each job among them changed."""

        def changed(value: Any) -> Any:
            if isinstance(value, list):
                return [changed(item) for item in value]
            return change(value) if isinstance(value, Job) else value

        return {name: changed(value) for name, value in self.inputs.items()}

    @property
    def needs(self) -> list["Job"]:
        found: list[Job] = []
        self._map_jobs(found.append)
        return found

    @cached_property
    def _identity(self) -> tuple[str, set[str]]:
        found = Fingerprint(self.work, _libraries(), self._map_jobs(lambda job: job.key))
        return found.hex, found.modules

    @property
    def key(self) -> str:
        return self._identity[0]

    def ready(self, done: Mapping[str, Arrays]) -> "Job":
        """This job with plain inputs: the results of other jobs, and deferred ones computed."""
        inputs = self._map_jobs(lambda job: done[job.key])
        computed = {name: value() for name, value in inputs.items() if type(value) is Deferred}
        return Job(self.work, **inputs | computed)

    def pack(self, done: Mapping[str, Arrays]) -> bytes:
        """Bytes for a worker. The user's code goes as it is in memory, which the key is of."""
        named = self._identity[1] - cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in named if name in sys.modules]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self.ready(done))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def run(self) -> Arrays:
        """The result, with its `seconds` and the state of any `files` that the work read."""
        start = time.perf_counter()
        with _watching_files() as opened:
            result = self.work(**self.inputs)
        result = {"seconds": np.array(time.perf_counter() - start)} | result
        if files := sorted(filter(_is_users_data, opened)):
            result |= {"files": np.array(files), "files_state": np.array(_state_of(files))}
            forget_graphs()  # what was read may be a constant in them
        return result


def run_here(wanted: Iterable[Job], done: dict[str, Arrays] | None = None) -> dict[str, Arrays]:
    """The result of each job and of all that it needs, by key: in this process, past the cache."""
    done = {} if done is None else done
    for job in wanted:
        if job.key not in done:
            done[job.key] = job.ready(run_here(job.needs, done)).run()
    return done


@cache
def _libraries() -> list[str]:
    return [version(name) for name in ("keras", "keras-hub", "tensorflow")]


def code_of(work: Callable[..., Arrays]) -> str:
    return digest(work, _libraries())


def _note_opened_file(event: str, arguments: tuple[Any, ...]) -> None:
    if _watchers and event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            _watchers[-1].add(str(Path(os.fsdecode(path)).absolute()))


@cache
def _start_watching() -> None:
    sys.addaudithook(_note_opened_file)


@contextmanager
def _watching_files() -> Iterator[set[str]]:
    _start_watching()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def _is_users_data(file: str) -> bool:
    """False for code, which is in the key, and for the files of libraries and of hub models."""
    not_theirs = (*SYSTEM, str(PACKAGE), str(cache_folder().absolute()))
    is_code = file.endswith((".py", ".pyc", "keras.json"))
    if is_code or file.startswith(not_theirs) or is_installed(file):
        return False
    return "models--" not in file and Path(file).is_file()


def _state_of(files: Iterable[str]) -> str:
    return digest([stamp(Path(file)) for file in files])


def read_same_files(result: Arrays) -> bool:
    """Whether the files that a finished job read, if any, are still as they were."""
    return "files" not in result or _state_of(result["files"]) == result["files_state"]
