"""Tests the folders of a sweep against a baseline folder."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from compound_lib.errors import InputError, some_of, warn
from compound_lib.metrics import Metric, accuracy, span_f1
from compound_lib.resampling import allowing_for_few_seeds, refuse_other_items
from compound_lib.stats import correlation_bootstrap, multi_bootstrap, seed_scores, summarise
from compound_lib.study.output.folder import ResultFolder
from compound_lib.study.output.gathering import (
    Folders,
    StoredRuns,
    differing_settings,
    opened_folders,
)
from compound_lib.study.output.run_files import CORRELATION, Scored
from compound_lib.verdicts import ENOUGH_SEEDS

SYSTEM = ["task", "model", "variant"]
FOLD = re.compile(r"(^|, )((fold|turn)=\d+|fold \d+ of \d+)")  # as a grid or notebook 09 names it
USUAL = {"accuracy": accuracy, "span F1": span_f1}
Metrics = Metric | Mapping[str, Metric] | None


class Pair(NamedTuple):
    """One system's runs in two folders, for the seeds that both have."""

    system: tuple[str, ...]
    ours: pd.DataFrame
    theirs: pd.DataFrame


def _runs_by_system(stored: StoredRuns, wanted: Mapping[str, Any]) -> dict[Any, pd.DataFrame]:
    """The folds of a cross-validation are one system."""
    variants = stored.runs.variant.str.replace(FOLD, "", regex=True).str.removeprefix(", ")
    runs = stored.runs.assign(variant=variants)
    for name, values in wanted.items():
        if name not in SYSTEM:
            raise InputError(f"Runs are chosen by {', '.join(SYSTEM)}, and not by {name!r}.")
        chosen = [values] if isinstance(values, str) else list(values)
        unknown = [value for value in chosen if value not in set(runs[name])]
        if unknown:
            known = some_of(runs[name].unique())
            raise InputError(f"{stored.folder.path} has no {name} {unknown[0]!r}. It has: {known}.")
        runs = runs[runs[name].isin(chosen)]
    return dict(list(runs.groupby(SYSTEM, sort=False)))


def _pairs(stored: StoredRuns, baseline: StoredRuns, wanted: Mapping[str, Any]) -> Iterator[Pair]:
    """Those that the sweep has changed. The same run in both folders would be an empty test."""
    of_baseline = _runs_by_system(baseline, wanted)
    for system, ours in _runs_by_system(stored, wanted).items():
        if system in of_baseline:
            theirs = of_baseline[system]
            theirs = theirs[theirs.seed.isin(ours.seed)]
            ours = ours[ours.seed.isin(theirs.seed)]
            if set(ours.run_id) != set(theirs.run_id):
                yield Pair(system, ours, theirs)


def _scored(stored: StoredRuns, runs: pd.DataFrame, split: str) -> Scored:
    parts = []
    for run in runs.itertuples():
        scored = stored.scored(str(run.run_id))
        if not scored:
            raise InputError(
                f"{stored.folder.path} lacks the predictions of {run.model}, which older releases "
                "did not keep. Run its notebook into that folder again."
            )
        parts.append(scored.rows[scored.rows.split == split].assign(seed=run.seed, task=run.task))
        measure = scored.measure
    return Scored(measure, pd.concat(parts, ignore_index=True))


def _draws(sides: Mapping[str, Scored], metric: Metrics) -> pd.DataFrame:
    """Paired draws, with a column for each measure and each side."""
    rows = pd.concat(scored.rows.assign(side=side) for side, scored in sides.items())
    refuse_other_items(rows, ["side"], rows.item.to_numpy(), "side")
    measure = next(iter(sides.values())).measure
    if measure == CORRELATION:
        return correlation_bootstrap(rows.set_index("item"), ["side"])[[CORRELATION]]
    if not isinstance(metric, Mapping):
        metric = {"score": metric} if metric else {measure: USUAL[measure]}
    draws = multi_bootstrap(rows, metric, ["side"], unit=["item"])
    return allowing_for_few_seeds(draws, seed_scores(rows, metric, ["side"]))


def _setting_names(folders: Mapping[str, ResultFolder]) -> pd.DataFrame:
    """For each folder, the parameters that tell it from the others, or else its name."""
    settings = differing_settings(folders).drop(columns="seeds", errors="ignore").astype(object)
    settings = settings.where(settings.notna(), "default")
    if settings.empty or settings.duplicated().any():
        short = [folder.path.resolve().name for folder in folders.values()]
        settings.insert(0, "folder", short if len(set(short)) == len(short) else list(folders))
    taken = [*SYSTEM, "measure"]
    return settings.rename(columns={name: f"{name}_parameter" for name in taken})


def compare_results(
    folders: Folders,
    baseline: str | Path,
    metric: Metrics = None,
    split: str = "test",
    **wanted: Any,
) -> pd.DataFrame:
    """Each folder's gain over the baseline folder, with its 95% interval and corrected `p`.

    A row compares the runs of one `task`, `model` and `variant`, paired by seed and item. Those
    three names also choose among the rows, and take a value or a list.
    """
    opened = opened_folders(folders)
    base = ResultFolder(baseline)
    others = {
        name: own for name, own in opened.items() if own.path.resolve() != base.path.resolve()
    }
    settings = _setting_names({str(baseline): base} | others)
    if not others:
        raise InputError("Give at least one folder besides the baseline.")
    of_baseline = StoredRuns(base)
    gains = {}
    about = {}
    for name, folder in others.items():
        stored = StoredRuns(folder)
        pairs = list(_pairs(stored, of_baseline, wanted))
        if not pairs:
            raise InputError(
                f"{name} has nothing to compare with {baseline}: no model that both have trained "
                "is changed by its parameters."
            )
        for pair in pairs:
            ours = _scored(stored, pair.ours, split)
            theirs = _scored(of_baseline, pair.theirs, split)
            if ours.rows.empty:
                raise InputError(f"{name} has no predictions of {pair.system[1]} for {split!r}.")
            draws = _draws({str(baseline): theirs, name: ours}, metric)
            for measure in draws.columns.unique("measure"):
                before = draws[measure, str(baseline)]
                after = draws[measure, name]
                row = (*settings.loc[name], measure, *pair.system)
                gains[row] = after - before
                about[row] = before[0], after[0], pair.ours.seed.nunique()
    return _table(gains, about, [*settings.columns, "measure", *SYSTEM])


def _table(gains: dict[Any, pd.Series], about: dict[Any, Any], levels: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(list(gains), names=levels)
    scores = pd.DataFrame(list(about.values()), index, ["baseline", "score", "seeds"])
    tests = summarise(pd.concat(gains.values(), axis=1, ignore_index=True)).set_axis(index)
    table = pd.concat([scores[["baseline", "score"]], tests, scores.seeds], axis=1)
    if table.seeds.min() < ENOUGH_SEEDS:
        warn(f"With fewer than {ENOUGH_SEEDS} seeds, luck passes for a gain too often.")
    return table if any(index.get_level_values("variant")) else table.droplevel("variant")
