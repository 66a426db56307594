"""A job: a function and its inputs, keyed by both. Any model of either part is trained as one."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.cache import cache_folder
from compound_lib.jobs.compiled import forget_graphs
from compound_lib.jobs.files_read import is_users_data, stamp, watching_files
from compound_lib.jobs.keys import Fingerprint, digest

FILES = "files that were read"  # in a result: a row for each, with its name and state


class Job:
    """`work(**inputs)` returns arrays.

    An input may be another job, or a list of jobs: `work` then gets their results. An input
    with a method `for_job` is replaced, when the job starts, by what that makes of all the inputs.
    So a learner takes along the vectors of just the words that its job reads.
    """

    size = 1.0  # its work beside that of the jobs that run with it, to estimate the time left
    rests_on: Arrays = {}  # once it is ready: the files that went into its inputs

    def __init__(self, work: Callable[..., Arrays], **inputs: Any) -> None:
        self.work = work
        self.inputs = inputs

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

    def refuse_if_edited(self) -> None:
        """Before its code is used again: `as_defined_now` cannot copy a class or a file."""
        if self.but().key != self.key:
            raise InputError(
                "Something that this model's code uses has changed since it was trained. Train it "
                "again."
            )

    def ready(self, done: Mapping[str, Arrays]) -> "Job":
        """This job with plain inputs: the results of other jobs, and what `for_job` gives."""
        inputs = self._map_jobs(lambda job: done[job.key])
        job = Job(self.work, **inputs)
        for name, value in inputs.items():
            if hasattr(type(value), "for_job"):
                job.inputs[name] = value.for_job(list(inputs.values()))
        job.rests_on = with_files_of({}, (done[needed.key] for needed in self.needs))
        return job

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
        """The result, with its `seconds` and the state of any files that went into it."""
        start = time.perf_counter()
        with watching_files() as opened:
            result = self.work(**self.inputs)
        result = {"seconds": np.array(time.perf_counter() - start)} | result
        for name, values in result.items():  # texts from a table come as objects, which none stores
            array = np.asarray(values)
            result[name] = np.array(array.tolist()) if array.dtype == object else array
        read = _states_of(opened)
        if read:
            forget_graphs()  # what was read may be a constant in them
        return with_files_of(result, [read, self.rests_on])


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
    return Fingerprint(work, _libraries()).without_files


def _states_of(files: Iterable[str]) -> Arrays:
    """The entries of a result that say which files its job read, and what they held."""
    files = sorted(file for file in files if is_users_data(file, cache_folder()))
    states = [(file, digest(stamp(Path(file)))) for file in files]
    return {FILES: np.array(states)} if states else {}


def with_files_of(result: Arrays, others: Iterable[Arrays]) -> Arrays:
    """The result, as one that also rests on the files that these other results rest on."""
    tables = [each[FILES] for each in (result, *others) if FILES in each]
    if not tables:
        return result
    return result | {FILES: np.unique(np.concatenate(tables), axis=0)}


def read_same_files(result: Arrays) -> bool:
    """Whether the files that a finished job rests on, if any, are still as they were."""
    return all(digest(stamp(Path(file))) == state for file, state in result.get(FILES, []))
