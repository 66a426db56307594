"""Stored runs, worker processes and a real Dask cluster on loopback."""

import errno
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import psutil
import pytest

from compound_lib import open_study
from compound_lib.engine.cache import recall
from compound_lib.engine.keys import code_version
from compound_lib.engine.workers import _foretell
from compound_lib.errors import DataWarning, InputError
from compound_lib.io.archives import write_arrays

MODELS, SEEDS = ["STL", "TL_E"], 4
RUNS = 2 * len(MODELS) * SEEDS


@pytest.fixture(scope="module")
def train(tiny_vectors):
    def train(**changes):
        given = {"data": "sample", "vectors": tiny_vectors, "seeds": SEEDS, "epochs": 8, "jobs": 2}
        return open_study(given, **changes).train(MODELS).predictions

    return train


@pytest.fixture(scope="module")
def serial(train):
    return train(jobs=1)


def stored(cache):
    return sorted(cache.glob("runs/*.npz"))


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


def test_parallel_equals_serial_and_a_repeat_trains_nothing(serial, train, cache, monkeypatch):
    pd.testing.assert_frame_equal(train(), serial)
    assert len(stored(cache)) == RUNS
    assert serial.groupby("seed").predicted.agg(tuple).nunique() == SEEDS
    monkeypatch.delattr("compound_lib.engine.workers.open_executor")
    pd.testing.assert_frame_equal(train(), serial)


def test_damaged_entries_are_trained_again(serial, train, cache):
    train()
    cut, flipped, *_ = stored(cache)
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[500] ^= 1
    flipped.write_bytes(content)
    with pytest.warns(DataWarning, match="damaged") as caught:
        pd.testing.assert_frame_equal(train(), serial)
    assert len(caught) == 2


def test_after_a_full_disk_the_rest_is_finished(serial, train, cache, monkeypatch):
    def savez(file, real=np.savez, **arrays):
        if len(stored(cache)) == 3:
            file.write(b"PK half")
            raise OSError(errno.ENOSPC, "No space left on device")
        real(file, **arrays)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(np, "savez", savez)
        train()
    assert sorted((cache / "runs").iterdir()) == stored(cache)
    pd.testing.assert_frame_equal(train(), serial)


def test_kill_9_beside_another_command_on_the_same_cache(serial, train, cache, tiny_vectors):
    study = f"open_study(data='sample', vectors={tiny_vectors!r}, seeds={SEEDS}, epochs=8, jobs=1)"
    command = [sys.executable, "-c", f"from compound_lib import *; {study}.train({MODELS})"]
    with subprocess.Popen(command) as doomed:
        wait_for(lambda: len(stored(cache)) >= 2)
        workers = psutil.Process(doomed.pid).children()
        beside = []
        (thread := threading.Thread(target=lambda: beside.append(train()))).start()
        time.sleep(0.2)
        doomed.kill()
    thread.join()
    pd.testing.assert_frame_equal(beside[0], serial)
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert len(stored(cache)) == RUNS


def test_dask_equals_serial_though_a_worker_dies(serial, train, cache, tmp_path, monkeypatch):
    from distributed import Client

    def start(*args):
        command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
        with monkeypatch.context() as patch:
            patch.setenv("COMPOUND_LIB_CACHE", str(tmp_path / "their cache"))
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
        stack.callback(process.kill)
        return process

    file, local = tmp_path / "scheduler.json", ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        start("scheduler", "--port", "0", "--scheduler-file", str(file), *local)
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny", *local) for _ in "ab"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        at_death = []

        def kill_one():
            wait_for(lambda: len(stored(cache)) >= 2)
            workers[0].kill()
            at_death.append(len(stored(cache)))

        threading.Thread(target=kill_one, daemon=True).start()
        pd.testing.assert_frame_equal(train(scheduler=address), serial)
    assert at_death[0] < RUNS
    assert not (tmp_path / "their cache").exists()


@pytest.mark.parametrize(("seconds", "said"), [(30, ["about 47 min to go"]), (0.1, [])])
def test_the_time_left_is_told_once_and_ignores_the_slow_start(capsys, seconds, said):
    for count in range(1, 101):
        _foretell([600 + seconds * at for at in range(count)], room=2, total=100)
    assert re.findall(r"about .* to go", capsys.readouterr().out) == said


def test_the_cache_never_unpickles(cache):
    with pytest.raises(ValueError, match="pickle"):
        write_arrays(cache / "file", {"a": np.array([print], object)})
    (cache / "runs").mkdir(parents=True)
    np.savez(cache / "runs" / "key.npz", contents=np.array(["a"]), a=np.array([print], object))
    with pytest.warns(DataWarning, match="damaged"):
        assert recall("runs", "key") is None


def test_the_code_version_ignores_comments_and_docstrings(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name, source in {"a": "x = 1\n", "b": '"""B."""\nx  =  1  # one\n', "c": "x = 2\n"}.items():
        (tmp_path / f"mine_{name}.py").write_text(source)
    a, b, c = (code_version(f"mine_{name}") for name in "abc")
    assert a == b != c
