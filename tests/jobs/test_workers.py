"""Stored runs, worker processes and a real Dask cluster on loopback."""

import errno
import io
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from clusters import RUNS, draw_all, local_cluster, wait_for

from compound_lib import open_study
from compound_lib.errors import DataWarning, InputError
from compound_lib.files.archives import write_arrays
from compound_lib.jobs.cache import cached, cached_each, recall
from compound_lib.jobs.code_versions import code_version
from compound_lib.jobs.workers import _foretell

MODELS = ["STL", "TL_E"]
SEEDS = 2
PAUSE = 0.2  # seconds in each job, so that there is time to kill a process
COMMAND = Path(sys.executable).with_name("compound-study")
EXPECTED = [
    (times * np.random.default_rng(seed).random(200)).tolist()
    for seed in range(RUNS // 2)
    for times in (1, 2)
]


def stored(cache):
    return sorted(cache.glob("runs/*.npz"))


def test_networks_are_the_same_in_series_in_parallel_and_on_dask_and_are_trained_once(
    tiny_vectors, scheduler, tmp_path, monkeypatch
):
    def train(cache, **where):
        monkeypatch.setenv("COMPOUND_LIB_CACHE", str(tmp_path / cache))
        study = open_study(data="sample", vectors=tiny_vectors, seeds=SEEDS, epochs=8, **where)
        return study.train(MODELS).predictions

    serial = train("serial", jobs=1)
    assert serial.groupby("seed").predicted.agg(tuple).nunique() == SEEDS
    pd.testing.assert_frame_equal(train("dask", scheduler=scheduler), serial)
    pd.testing.assert_frame_equal(train("parallel", jobs=2), serial)
    assert len(stored(tmp_path / "parallel")) == 2 * len(MODELS) * SEEDS
    monkeypatch.delattr("compound_lib.jobs.workers.open_executor")
    pd.testing.assert_frame_equal(train("parallel", jobs=2), serial)


def test_damaged_entries_are_computed_again(cache):
    draw_all()
    cut, flipped, *_ = stored(cache)
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[500] ^= 1
    flipped.write_bytes(content)
    with pytest.warns(DataWarning, match="damaged") as caught:
        assert draw_all() == EXPECTED
    assert len(caught) == 2


def test_after_a_full_disk_the_rest_is_finished(cache, monkeypatch):
    def savez(file, real=np.savez, **arrays):
        if len(stored(cache)) == 3:
            file.write(b"PK half")
            raise OSError(errno.ENOSPC, "No space left on device")
        real(file, **arrays)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(np, "savez", savez)
        draw_all()
    assert sorted((cache / "runs").iterdir()) == stored(cache)
    assert draw_all() == EXPECTED


@pytest.mark.slow
def test_kill_9_beside_another_command_on_the_same_cache(cache):
    command = [sys.executable, "-c", f"import clusters; clusters.draw_all({PAUSE})"]
    beside = []
    thread = threading.Thread(target=lambda: beside.append(draw_all(PAUSE)))
    with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as doomed:
        wait_for(lambda: len(stored(cache)) >= 2)
        workers = psutil.Process(doomed.pid).children()
        thread.start()
        time.sleep(0.2)
        doomed.kill()
    thread.join()
    assert beside == [EXPECTED]
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert len(stored(cache)) == RUNS


@pytest.fixture
def cluster(tmp_path):
    with local_cluster(tmp_path) as cluster:
        yield cluster


def test_dask_finishes_though_a_worker_dies(cache, cluster, tmp_path):
    from distributed import Client

    workers = [cluster.start_worker() for _ in "ab"]
    with Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    at_death = []

    def kill_one():
        wait_for(lambda: len(stored(cache)) >= 2)
        workers[0].kill()
        at_death.append(len(stored(cache)))

    threading.Thread(target=kill_one, daemon=True).start()
    assert draw_all(PAUSE, scheduler=cluster.address) == EXPECTED
    assert at_death[0] < RUNS
    assert not (tmp_path / "their cache").exists()


@pytest.mark.slow
def test_run_waits_for_a_worker_gives_it_every_job_and_keeps_a_second_run_out(
    cli, cache, cluster, tiny_vectors, tmp_path
):
    from distributed import Client

    address = cluster.address
    given = ["run", "3", "--data", "sample", "--vectors", tiny_vectors, "--quick"]
    given += ["--scheduler", address, "--out", str(tmp_path / "out")]
    with subprocess.Popen([COMMAND, *given], stderr=subprocess.PIPE, text=True) as run:
        assert any("Waiting for a worker" in line for line in run.stderr)
        assert "Another run is writing" in cli(*given).stderr and not stored(cache)
        cluster.start_worker()
        run.communicate()
    with Client(address, set_as_default=False) as client:
        (ran,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert run.returncode == 0 and ran == len(stored(cache)) == 2


def test_ctrl_c_prints_one_line(cache, tiny_vectors, tmp_path):
    given = ["run", "3", "--data", "sample", "--vectors", tiny_vectors, "--out", tmp_path / "out"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([COMMAND, *given], **options) as run:
        wait_for(lambda: stored(cache))
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate()[1]
    assert said.endswith("Stopped. Finished runs are kept.\n") and "Traceback" not in said


@pytest.mark.parametrize(("total", "said"), [(1006, ["about 500 min to go"]), (7, [])])
def test_the_time_left_goes_by_size_is_told_once_and_ignores_the_slow_start(capsys, total, said):
    for count in range(1, 8):
        _foretell([(600 + 30 * at, 1) for at in range(count)], room=2, total=total)
    assert re.findall(r"about .* to go", capsys.readouterr().out) == said


def test_an_edit_encodes_only_what_changed_and_the_cache_stays_within_its_size(cache, monkeypatch):
    monkeypatch.setattr("compound_lib.jobs.cache.MOST_BYTES", 10**6)

    def compute(_, items):
        print(*items)
        return [bytes(10_000)] * len(items)

    with redirect_stdout(io.StringIO()) as printed:
        for items in [1, 2], [1, 3], *(range(at, at + 20) for at in range(10, 400, 20)):
            cached_each(compute, None, items)
    assert printed.getvalue().startswith("1 2\n3\n")
    assert (cache / "vectors/sentences.sqlite").stat().st_size < 1.1e6
    for seed in range(5):
        cached(lambda seed: {"a": np.full(50_000, seed)}, seed)
    assert len(list(cache.glob("vectors/*.npz"))) == 2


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
