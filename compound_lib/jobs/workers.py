"""Runs jobs in worker processes or on a Dask cluster, and never runs a finished one again."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import loky
import psutil
from tqdm import tqdm

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras
from compound_lib.jobs.cache import make_room, recall, remember
from compound_lib.jobs.code_versions import is_users
from compound_lib.jobs.job import Job, code_of, read_same_files
from compound_lib.memory import release_if_grown

# One thread a job: sums then add up in one order, however many jobs run and wherever.
WORKER_ENVIRONMENT = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1.1e9",  # else compiled graphs pass for a leak, and it restarts
}
WORKER_BYTES = 1.5e9
WORKER_DIED = (
    "A worker died, perhaps for lack of memory. Finished runs are kept: run it again, with fewer "
    "`jobs`."
)
IDLE_SECONDS = 60  # after which a worker ends, and gives its memory back
LOOK_EVERY = 1.0  # seconds, for workers that joined or left a cluster
warnings.filterwarnings("ignore", "A worker was restarted")  # loky frees memory so; no job is lost
_one_at_a_time = threading.Lock()  # Keras has global state, and a Dask worker may have threads


@cache
def _start_keras() -> None:
    """Its objects stay for good, so the garbage collector need not look at them after each job."""
    keras.version()
    gc.freeze()


def _work(packed: bytes, code: str) -> Arrays:
    os.environ.update(WORKER_ENVIRONMENT)
    with _one_at_a_time:
        _start_keras()
        release_if_grown()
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


def _start_worker(parent: int) -> None:
    """It ends when its parent does."""

    def watch() -> None:
        psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=watch, daemon=True).start()


def memory_limit(root: Path = Path("/")) -> float:
    """The least of the machine's memory, and of the limits on our control group and its parents."""
    groups = ["/"]
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        lines = (
            line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()
        )
        groups += [group for _, kinds, group in lines if not kinds or "memory" in kinds]
    for group in (folder for own in map(Path, groups) for folder in (own, *own.parents)):
        for file in f".{group}/memory.max", f"memory{group}/memory.limit_in_bytes":
            with suppress(OSError, ValueError):
                limits.append(int((root / "sys/fs/cgroup" / file).read_text()))
    return min(limits)


@cache
def usual_jobs() -> int:
    """One for each physical core, as far as the memory goes."""
    cores = max(loky.cpu_count(only_physical_cores=True), min(2, loky.cpu_count()))
    return max(1, min(cores, int(memory_limit() / WORKER_BYTES) - 1))


@contextmanager
def open_executor(
    jobs: int | None, scheduler: str | None = None
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """An executor, and a function that says how many jobs to keep in its hands just now."""
    if not scheduler:
        jobs = jobs or usual_jobs()
        executor = loky.get_reusable_executor(
            jobs,
            timeout=IDLE_SECONDS,
            env=WORKER_ENVIRONMENT,
            initializer=_start_worker,
            initargs=(os.getpid(),),
        )
        try:
            yield executor, lambda: jobs
        except BaseException as error:
            executor.shutdown(wait=False, kill_workers=True)
            if isinstance(error, BrokenExecutor):
                raise InputError(WORKER_DIED) from error
            raise
        return
    if not find_spec("distributed"):
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]"')
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    was_idle = False

    def room() -> int:
        nonlocal was_idle
        workers = len(client.nthreads())
        if not workers and not was_idle:
            print(f"\rWaiting for a worker to join {scheduler}", flush=True)
        was_idle = not workers
        return 2 * workers

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a job carries its vectors
        try:
            yield client.get_executor(pure=False), room
        except KilledWorker as error:
            raise InputError(WORKER_DIED) from error


def _foretell(finished: list[tuple[float, float]], room: int, total: float) -> None:
    """Once, from the time at which each job finished and its size, out of a `total` size.

    The first few also had to start their worker, and do not count.
    """
    if len(finished) != 3 * room:
        return
    times, sizes = zip(*finished, strict=True)
    pace = (times[-1] - times[room - 1]) / sum(sizes[room:])
    minutes = pace * (total - sum(sizes)) / 60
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

    running: dict[Future[Arrays], Job] = {}
    times: list[tuple[float, float]] = []
    total_size = sum(job.size for job in waiting.values())
    with (
        open_executor(jobs, scheduler) as (executor, room_now),
        tqdm(total=len(waiting), desc="Training", unit="run", file=sys.stdout, ncols=70) as bar,
    ):
        while waiting or running:
            ready = (j for j in waiting.values() if all(n.key in done for n in j.needs))
            room = room_now()
            spare = 1 if room else 0  # so that no worker waits for its next job to be packed
            for job in list(islice(ready, max(0, room + spare - len(running)))):
                if finished(waiting.pop(job.key)):  # by another command that shares the cache
                    bar.update()
                    continue
                running[executor.submit(_work, job.pack(done), code_of(job.work))] = job
            if not room:
                time.sleep(LOOK_EVERY)
            for future in wait(running, LOOK_EVERY, FIRST_COMPLETED).done:
                job = running.pop(future)
                done[job.key] = future.result()
                remember("runs", job.key, done[job.key])
                times.append((time.perf_counter(), job.size))
                _foretell(times, room, total_size)
                bar.update()
    make_room()
    return done
