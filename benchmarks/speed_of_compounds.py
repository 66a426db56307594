"""The benchmarks of part one, for `benchmarks.speed`."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd
import psutil

from benchmarks.pages import definitions
from benchmarks.timing import memory, timed
from compound_lib import (
    CompoundClassifier,
    load_compounds,
    lookup_vectors,
    open_study,
)
from compound_lib.cli.main import main
from compound_lib.compounds.builders import MODELS, Settings, seeded_starts
from compound_lib.compounds.networks import MTL_F, STL
from compound_lib.compounds.splits import vocabulary
from compound_lib.compounds.training.network_job import fastest_epoch, network_job
from compound_lib.compounds.training.step_loop import StepLoop
from compound_lib.encoders.lookup import Vectors
from compound_lib.jobs.backend import keras
from compound_lib.jobs.training import Recipe
from compound_lib.jobs.workers import WORKER_ENVIRONMENT

RUN = "run", "--data", "fares2016"


def many_compounds(n: int) -> pd.DataFrame:
    """The paper's compounds, with their left words shuffled."""
    rows = load_compounds("fares2016").sample(n, replace=True, random_state=0, ignore_index=True)
    return rows.assign(left=np.random.default_rng(0).permutation(rows.left.to_numpy()))


def epoch_seconds(step: Callable[..., object], rows: Any) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        step(*rows)
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))  # the first one compiles


def own_step(folder: Path) -> None:
    """An epoch of notebook 10's network on one thread: plain, with a `train_step`, and by `fit`."""
    os.environ.update(WORKER_ENVIRONMENT)
    opened = open_study(data="fares2016")
    page = definitions("10", width=128, study=opened)

    class Plain(keras.Model):  # type: ignore[name-defined]
        def train_step(self, data: Any) -> Any:
            return super().train_step(data)

    def usual_step(*arguments: Any, **options: Any) -> Any:
        network = page.weighted(*arguments, **options)
        network = Plain(network.input, network.outputs)
        network.compile("adam")
        return network

    for batch_size, frozen in (128, True), (128, False), (5, True), (5, False):
        settings = Settings(frozen, batch_size, learning_rate=0.001)
        job, _ = network_job(opened.compounds, opened.vectors, settings, MTL_F, opened.tasks, 0)
        times = {}
        ways = {"none": page.weighted, "the usual": usual_step, "surgery": page.surgery}
        if batch_size > 5:
            ways["surgery by fit"] = page.surgery
        for name, builder in ways.items():
            network = builder(job.matrix, job.n_labels, settings, seeded_starts(0), weight=1.0)
            step: Any = fastest_epoch(network, settings, job.train[0][:8])
            step.can_compile = name != "surgery by fit"
            times[name] = epoch_seconds(step, job.train)
        said = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
        print(
            f"  batch {batch_size}, {'frozen' if frozen else 'tuned'} vectors: {said}", flush=True
        )


def epoch(folder: Path) -> None:
    """One STL epoch with catch-up Adam and with `fit`; and with ten times the data."""

    def median(data: pd.DataFrame, fast: bool = True) -> float:
        known = pd.Index(vocabulary(data))
        rows = np.resize(matrix, (len(known), matrix.shape[1]))
        vectors = Vectors(rows, pd.Series("exact", known))
        job, _ = network_job(data, vectors, Settings(), STL, ["nombank"], 0)
        network = STL(rows, job.n_labels, Settings(), seeded_starts(0))
        words = job.train[0]
        step = fastest_epoch(network, Settings(), words[:8])
        if not fast:
            step = StepLoop(network, Recipe.of(network, words[:8]), keras.optimizers.Adam(), 5)
            step.can_compile = False
        return epoch_seconds(step, job.train)

    matrix = lookup_vectors("minilm", vocabulary(compounds := load_compounds("fares2016"))).matrix
    ours = median(compounds)
    plain = median(compounds, fast=False)
    print(
        f"  catch-up {ours:.2f} s, Keras {keras.version()} fit {plain:.2f} s: {plain / ours:.1f}×"
    )

    train = compounds.query("split == 'train'")
    copies = [train.assign(left=train.left + n, right=train.right + n) for n in "0123456789"]
    tenfold = median(pd.concat([*copies, compounds.query("split == 'dev'")]))
    print(f"  ten times the compounds and the words {tenfold:.2f} s: {tenfold / ours:.1f}×")


def study(folder: Path) -> None:
    """`make study` with three seeds, and the same again."""
    for what in "first run", "repeat":
        before = len(list(folder.glob("cache/runs/*")))
        with timed(what):
            main([*RUN, "--seeds", "3", "--out", str(folder)], standalone_mode=False)
        print(f"  trained {len(list(folder.glob('cache/runs/*'))) - before} runs")
    print(f"  cache: {sum(p.stat().st_size for p in folder.glob('cache/*/*')) / 1e6:.0f} MB")


def quick(folder: Path) -> None:
    """`compound-study run --quick`."""
    with timed("notebooks 01 to 07"):
        main([*RUN, "--quick", "--out", str(folder)], standalone_mode=False)


def jobs(folder: Path) -> None:
    """Two seeds of the twelve models, with one job and with two. Workers start afresh for each."""
    for count in 1, 2:
        shutil.rmtree(folder / "cache" / "runs", ignore_errors=True)
        opened = open_study(data="fares2016", seeds=2, jobs=count)
        opened.vectors.counts()
        with timed(f"{count} job(s)"):
            opened.train(MODELS)
        loky.get_reusable_executor().shutdown()


def vector_file(folder: Path) -> None:
    """5,000 words from a text file of 2 GB."""
    values = " ".join(f"{x:.5f}" for x in np.random.default_rng(0).normal(size=300))
    n = 2 * 10**9 // len(values)
    with (path := folder / "vectors.txt").open("w") as file:
        file.writelines(f"word{row} {values}\n" for row in range(n))
    print(f"  memory before: {memory(psutil.Process()) / 1e9:.2f} GB")
    with timed(f"{path.stat().st_size / 1e9:.1f} GB"):
        lookup_vectors(path, [f"word{row}" for row in range(0, n, n // 5000)])


def train(folder: Path, model: str = "fast") -> None:
    """`compound-study train fares2016`."""
    with timed(model):
        command = ["train", "fares2016", "--model", model, "--out", str(folder / "model")]
        main(command, standalone_mode=False)
    print(f"  file: {(folder / 'model').stat().st_size / 1e6:.0f} MB")


def train_best(folder: Path) -> None:
    """The same with `--model best`."""
    train(folder, "best")


def predict(folder: Path) -> None:
    """`compound-study predict` with `fast`, on 100,000 compounds."""
    train(folder)
    many_compounds(100_000)[["left", "right"]].to_csv(file := folder / "new.csv", index=False)
    with (folder / "out.tsv").open("w") as out, timed("100,000 compounds"), redirect_stdout(out):
        main(["predict", str(folder / "model"), "--file", str(file)], standalone_mode=False)


def train_large(folder: Path) -> None:
    """`fast` on 200,000 labelled compounds, with the small encoder."""
    rows = many_compounds(200_000)
    with timed("fit"):
        CompoundClassifier(encoder="minilm").fit(rows, rows.nombank)


BENCHMARKS: list[Callable[[Path], None]]
BENCHMARKS = [epoch, own_step, study, quick, jobs, vector_file]
BENCHMARKS += [train, train_best, predict, train_large]
