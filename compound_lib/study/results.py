"""What training returns to a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from compound_lib.errors import InputError, counted, some_of
from compound_lib.files.archives import Arrays, under_prefix
from compound_lib.jobs.job import Job
from compound_lib.jobs.keys import digest
from compound_lib.metrics import Metric, accuracy, span_f1
from compound_lib.stats import multi_bootstrap
from compound_lib.study.output.run_files import Scored


@dataclass(frozen=True)
class Run:
    """A job, as one main task sees it.

    `items` has `split` and `gold` for what the job returns as `predicted`, in order. If those are
    ids, `labels` names them, or else the job's own `labels` do. `prefix` starts the names of this
    task's arrays, if the job serves several tasks. `cell` has the run's place in a grid.
    """

    job: Job
    model: str
    task: str
    seed: int
    items: pd.DataFrame
    variant: str = ""
    labels: Sequence[Any] | None = None
    prefix: str = ""
    cell: Mapping[str, Any] | None = None
    language: str | None = None

    @cached_property
    def about(self) -> dict[str, Any]:
        """The first columns of its row in runs.csv."""
        run = {"model": self.model, "variant": self.variant, "task": self.task, "seed": self.seed}
        return {"run_id": digest(self.job.key, run)[:12]} | run

    @property
    def names(self) -> dict[str, Any]:
        """The first columns of its predictions."""
        return self.about if self.cell is None else {**self.cell, "seed": self.seed}

    def _history(self, result: Arrays) -> np.ndarray:
        return result.get(f"{self.prefix}history", np.zeros((0, 3)))

    def listed(self, result: Arrays) -> dict[str, Any]:
        seconds = self._history(result)[:, 2]
        row = self.about | {
            "epochs": len(seconds),
            "best_epoch": int(result.get(f"{self.prefix}best_epoch", 0)),
            "seconds": round(float(result["seconds"]), 2),
            "epoch_seconds": round(float(np.median(seconds)), 4) if len(seconds) else None,
        }
        return row if self.language is None else row | {"language": self.language}

    def predictions(self, result: Arrays, split: str | None = None) -> pd.DataFrame:
        """A row for each item that has a gold label."""
        predicted = result[f"{self.prefix}predicted"]
        labels = result.get("labels", self.labels)
        if labels is not None:
            predicted = np.asarray(labels, object)[predicted]
        rows = self.items.assign(predicted=predicted)
        if f"{self.prefix}confidence" in result:
            rows["confidence"] = result[f"{self.prefix}confidence"]
        rows = rows.dropna(subset="gold")
        if split:
            rows = rows[rows["split"] == split]
        return pd.DataFrame(self.names, rows.index).assign(**dict(rows.items()))

    def history(self, result: Arrays) -> pd.DataFrame:
        loss, dev, _ = self._history(result).T
        logs = under_prefix(f"{self.prefix}logs", result)
        curve = {"epoch": np.arange(len(loss)) + 1, "training loss": loss}
        curve["dev accuracy"] = logs.get("dev accuracy", dev)  # it may stop on another score
        curve["kept"] = curve["epoch"] == result.get(f"{self.prefix}best_epoch", 0)
        known = self.about | curve
        return pd.DataFrame(known | {n: each for n, each in logs.items() if n not in known})


@dataclass(frozen=True, repr=False)
class Results:
    """Finished runs, with the `parameters` and the data of the study that trained them."""

    done: list[tuple[Run, Arrays]]
    _study: Any = field(default=None, compare=False)

    @property
    def parameters(self) -> Any:
        return self._study.parameters

    def __repr__(self) -> str:
        models = some_of(dict.fromkeys(run.model for run, _ in self.done))
        lines = [f"The results of {counted(len(self.done), 'run')}: {models}."]
        lines += self._study.in_words() if self._study else []
        lines.append("See .test for the predictions, .runs for the runs, and .history for epochs.")
        return "\n".join(lines)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (self.done,)  # a copy leaves the notebook behind

    def model(self, seed: int = 0, **wanted: object) -> Any:
        """The trained model of one seed. Among several, say which, as you would to `where`."""
        runs = [run for run, _ in self.where(seed=seed, **wanted).done]
        if len({(run.model, run.variant) for run in runs}) != 1:
            known = dict.fromkeys(f"{run.model} {run.variant}".strip() for run, _ in self.done)
            raise InputError(f"Name one model, and a seed that was trained: {some_of(known)}.")
        runs[0].job.refuse_if_edited()
        return self._study.model_of(runs)

    def where(self, **wanted: object) -> Self:
        """The runs that have these values, such as a `seed` or a value of the grid."""
        known = {name for run, _ in self.done for name in run.names}
        if self.done and (unknown := sorted(wanted.keys() - known)):
            raise InputError(
                f"The runs have no {unknown[0]!r}. They have {some_of(sorted(known))}."
            )
        kept = [(run, result) for run, result in self.done if wanted.items() <= run.names.items()]
        return type(self)(kept, self._study)

    @property
    def has_entities(self) -> bool:
        return False

    @property
    def metric(self) -> Metric:
        return span_f1 if self.has_entities else accuracy

    @property
    def measure(self) -> str:
        return "span F1" if self.has_entities else "accuracy"

    def scored(self, split: str = "test", by_text: bool = False) -> pd.DataFrame:
        """The predictions that `metric` counts."""
        return pd.concat(self._each(split), ignore_index=True)

    def bootstrap(
        self, by: Sequence[str], split: str = "test", by_text: bool = False, seed: int = 0
    ) -> pd.DataFrame:
        """Draws of the score, over seeds and items. `by_text` draws equal sentences as one."""
        return multi_bootstrap(self.scored(split, by_text), self.metric, by, seed=seed)

    def as_scored(self, run: Run, result: Arrays) -> Scored:
        """One run's predictions, as the result folder keeps them."""
        return Scored.of(run.predictions(result))

    def _each(self, split: str | None = None) -> Iterator[pd.DataFrame]:
        return (run.predictions(result, split) for run, result in self.done)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run."""
        return pd.DataFrame(run.listed(result) for run, result in self.done)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per run, and dev or test item."""
        return pd.concat(self._each(), ignore_index=True)

    @cached_property
    def dev(self) -> pd.DataFrame:
        return pd.concat(self._each("dev"), ignore_index=True)

    @cached_property
    def test(self) -> pd.DataFrame:
        return pd.concat(self._each("test"), ignore_index=True)

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row per run and epoch, with the mean of anything that a `train_step` returned."""
        return pd.concat((run.history(result) for run, result in self.done), ignore_index=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per run, with its accuracy on `dev` and `test`."""
        return pd.DataFrame(
            {**run.names, **(100 * (rows.gold == rows.predicted).groupby(rows.split).mean())}
            for (run, _), rows in zip(self.done, self._each(), strict=True)
        )
