"""A real Dask cluster on loopback, and jobs that need only NumPy."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np

from compound_lib import Job
from compound_lib.jobs.workers import run_jobs

RUNS = 16
QUIET = {  # Dask's watch on itself would take a part of a core from the tests
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
    "DASK_LOGGING__DISTRIBUTED": "error",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "60s",
}


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


@contextmanager
def local_cluster(folder):
    """A scheduler's `address`, and `start_worker`. The workers have a cache of their own."""
    env = os.environ | QUIET | {"COMPOUND_LIB_CACHE": str(folder / "their cache")}
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

    def start(*args):
        command = [sys.executable, "-m", "dask", *args, *local]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=env))
        stack.callback(process.kill)
        return process

    def start_worker():
        return start("worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")

    file = folder / "scheduler.json"
    with ExitStack() as stack:
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield SimpleNamespace(address=address, start_worker=start_worker)


def drawn(seed, source=None, pause=0.0):
    time.sleep(pause)
    numbers = np.random.default_rng(seed).random(200)
    return {"numbers": numbers + source["numbers"] if source else numbers}


def draw_all(pause=0.0, jobs=1, scheduler=None):
    """The results of `RUNS` jobs. Every second one needs the one before, as transfer does."""
    wanted = []
    for seed in range(RUNS // 2):
        first = Job(drawn, seed=seed, pause=pause)
        wanted += [first, first.but(source=first)]
    done = run_jobs(wanted, jobs, scheduler)
    return [done[job.key]["numbers"].tolist() for job in wanted]
