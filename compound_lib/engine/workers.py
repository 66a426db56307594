"""Runs jobs in worker processes or on a Dask cluster, and never runs a finished one again."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import loky
import psutil
from tqdm import tqdm

from compound_lib.engine.backend import keras
from compound_lib.engine.cache import recall, remember
from compound_lib.engine.jobs import Job, code_of, read_same_files
from compound_lib.engine.keys import is_users
from compound_lib.errors import InputError
from compound_lib.io.archives import Arrays

# One thread a job: sums then add up in one order, however many jobs run and wherever.
WORKER_ENVIRONMENT = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
}
WORKER_BYTES = 1.5e9
warnings.filterwarnings("ignore", "A worker was restarted")  # loky frees memory so; no job is lost
_one_at_a_time = threading.Lock()  # Keras has global state, and a Dask worker may have threads


def _work(packed: bytes, code: str) -> Arrays:
    os.environ.update(WORKER_ENVIRONMENT)
    with _one_at_a_time:
        loaded = set(sys.modules)
        try:
            job = pickle.loads(packed)  # from the process that started this job, never from a file
            if code_of(job.work) != code:
                raise InputError(
                    "A worker has other training code or library versions than this process. "
                    "After an edit, restart the kernel; on a cluster, install the same everywhere."
                )
            keras.utils.set_random_seed(0)  # for a builder's own draws, whatever ran here before
            return job.run()
        finally:  # the user's files that a builder imported may be edited before the next job
            for name in filter(is_users, set(sys.modules) - loaded):
                del sys.modules[name]


def _end_with(parent: int) -> None:
    def watch() -> None:
        psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def usual_jobs() -> int:
    """One for each physical core, as far as the memory of the machine or container goes."""
    memory = psutil.virtual_memory().total
    for limit in "memory.max", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path("/sys/fs/cgroup", limit).read_text()))
    cores = max(loky.cpu_count(only_physical_cores=True), min(2, loky.cpu_count()))
    return max(1, min(cores, int(memory / WORKER_BYTES) - 1))


@contextmanager
def open_executor(jobs: int | None, scheduler: str | None = None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs to keep in its hands."""
    if not scheduler:
        jobs = jobs or usual_jobs()
        executor = loky.get_reusable_executor(
            jobs, timeout=60, env=WORKER_ENVIRONMENT, initializer=_end_with, initargs=(os.getpid(),)
        )
        try:
            yield executor, jobs
        except BaseException:
            executor.shutdown(wait=False, kill_workers=True)
            raise
        return
    if not find_spec("distributed"):
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]"')
    from distributed import Client

    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a job carries its vectors
        if not client.nthreads():
            print(f"Waiting for a worker to join {scheduler}", flush=True)
        yield client.get_executor(pure=False), max(4, 2 * len(client.nthreads()))


def _foretell(finished: list[float], room: int, total: int) -> None:
    """Once, from the times at which jobs finished. The first few also had to start their worker."""
    if len(finished) != 3 * room:
        return
    minutes = (finished[-1] - finished[room - 1]) / (2 * room) * (total - len(finished)) / 60
    if minutes >= 1:
        print(
            f"\rTraining: about {minutes:.0f} min to go. Fewer `seeds` take less, and `quick` "
            "least. Stopping loses no finished run.",
            flush=True,
        )


def run_jobs(
    wanted: Iterable[Job], jobs: int | None = None, scheduler: str | None = None
) -> dict[str, Arrays]:
    """The result of each job, by key. Only this process reads and writes the cache."""
    done: dict[str, Arrays] = {}
    waiting: dict[str, Job] = {}

    def finished(job: Job) -> bool:
        if job.key not in done:
            stored = recall("runs", job.key)
            if stored and read_same_files(stored):
                done[job.key] = stored
        return job.key in done

    def plan(job: Job) -> None:
        if job.key not in waiting and not finished(job):
            for other in job.needs:
                plan(other)
            waiting[job.key] = job

    for job in wanted:
        plan(job)
    if not waiting:
        return done

    running: dict[Future[Arrays], str] = {}
    times: list[float] = []
    with (
        open_executor(jobs, scheduler) as (executor, room),
        tqdm(total=len(waiting), desc="Training", unit="run", file=sys.stdout, ncols=70) as bar,
    ):
        while waiting or running:
            ready = (j for j in waiting.values() if all(n.key in done for n in j.needs))
            for job in list(islice(ready, room - len(running))):
                if finished(waiting.pop(job.key)):  # by another command that shares the cache
                    bar.update()
                    continue
                running[executor.submit(_work, job.pack(done), code_of(job.work))] = job.key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key = running.pop(future)
                done[key] = future.result()
                remember("runs", key, done[key])
                times.append(time.perf_counter())
                _foretell(times, room, bar.total)
                bar.update()
    return done
