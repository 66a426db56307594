"""The object that a notebook opens: it trains, judges, and keeps its runs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TypeVar

import pandas as pd

from compound_lib.encoders.encoder import encoder_of_tagger
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.files.paths import ShortNames
from compound_lib.files.tables import map_text
from compound_lib.jobs.job import Job
from compound_lib.jobs.workers import run_jobs
from compound_lib.stats import summarise
from compound_lib.study.namespace import Found
from compound_lib.study.output.folder import RUN, ResultFolder, run_file
from compound_lib.study.output.tables import paragraph
from compound_lib.study.parameters import NO_SETTING
from compound_lib.study.results import Results, Run
from compound_lib.study.showing import Showing
from compound_lib.study.trial import Design, Trial
from compound_lib.verdicts import (
    OF_A_CANDIDATE,
    OF_A_CLAIM,
    UNCLEAR,
    judge,
    qualified,
    verdicts_on,
)

Size = TypeVar("Size")
EXPORTED = ["run_id", *RUN, "split", "left", "right", "id", "gold", "predicted", "confidence"]


class Study(Showing):
    """What both parts share. `open_study` and `open_question` each make their own kind.

    `summary` says what the data is, and `read` has a line on how each of the user's files was read.
    """

    results_kind: type[Results] = Results
    read: Sequence[str] = ()
    trial_keys: Sequence[str] = ()  # those that every trial has

    def __init__(self, parameters: Any, notice: str = "", summary: str = "") -> None:
        super().__init__(notice, ShortNames(asdict(parameters).values()))
        self.parameters = parameters
        self.summary = summary
        self.declared: dict[str, object] = {}  # the parameters that the notebook lists

    def describe(self) -> dict[str, Any]:
        """Its entry in run.json, with the `hashes` of its inputs and the hub `encoders` in use."""
        raise NotImplementedError

    def model_of(self, runs: Sequence[Run]) -> Any:
        """The trained model of these runs, for `Results.model`."""
        raise NotImplementedError

    def in_words(self) -> list[str]:
        """What the data is, and which parameters differ from their defaults."""
        defaults = asdict(type(self.parameters)())
        given = asdict(self.parameters) | self.found.own
        changed = [
            f"{name} = {value}"
            for name, value in given.items()
            if name not in NO_SETTING and value != defaults.get(name, ...)
        ]
        said = [self.summary]
        if "seeds" in self.declared:
            said.append(f"Seeds: {self.parameters.seeds}.")
        if self.parameters.quick:
            said.append("This is a quick run: it shows that things work, and nothing more.")
        lines = [" ".join(said).strip(), f"Set: {', '.join(changed)}." if changed else ""]
        return [self.short(line) for line in lines if line]

    def _as_opened(self) -> list[str]:
        lines = [*map(self.short, self.read), *self.in_words()]
        if self.found.left_out:
            lines.append(
                f"Left out: {', '.join(self.found.left_out)}. A parameter is a number or a text "
                "whose name was set before this kernel first opened a study. To add one, restart "
                "the kernel."
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._as_opened())

    def _repr_html_(self) -> str:
        html = "".join(map(paragraph, self._as_opened()))
        self._shown.note({"text/html": html}, {})
        return html

    def start(self, found: Found, changes: Mapping[str, object]) -> Self:
        """Notes which parameters were given, and opens the result folder, if any."""
        self.found = found
        self.short = ShortNames([*asdict(self.parameters).values(), *found.own.values()])
        declared = {*found.values, *changes}
        if not (found.in_notebook and found.values):
            declared |= self.parameters.training()
        self.declared = dict.fromkeys(sorted(declared)) | found.own
        if self.parameters.out:
            self.open_folder(self.parameters.out, self.declared)
        return self

    def open_folder(self, out: str, declared: Mapping[str, object]) -> ResultFolder:
        """Notes these parameters in run.json. Only the values of a user's own are taken."""
        ours = asdict(self.parameters)
        entry = self.describe()
        declared = ours | dict(declared) if self.question else declared
        values = {name: ours.get(name, value) for name, value in declared.items()}
        entry["parameters"] = {name: value for name, value in values.items() if name != "out"}
        entry["notice"] = self.notice
        encoders = entry.pop("encoders")
        self.folder = self.folder or ResultFolder(out)
        self.folder.refuse_inputs_inside(ours[name] for name in ours.keys() - NO_SETTING)
        self.folder.path.mkdir(parents=True, exist_ok=True)  # or it would not count as a path
        self.short = ShortNames([*ours.values(), *values.values(), out])
        ignored = NO_SETTING | self.parameters.locating
        if aside := self.folder.start(self.short.within(entry), ignored, self.question):
            self.say(
                "The result folder held results for other data or settings. They are now in its "
                f"folder earlier/{aside.name}."
            )
            if any(self.folder.path.glob("pages/*.html")):  # other notebooks keep their report
                from compound_lib.study.output.report import write_report  # slow to import

                write_report(self.folder)
        for encoder in encoders:
            self.uses(encoder)
        return self.folder

    def uses(self, encoder: str) -> str:
        """Notes the revision of a hub model in run.json, and returns the name that it was given."""
        name, _, revision = encoder_of_tagger(encoder, 32).name.rpartition("@")
        if self.folder and name and not Path(name).is_absolute():
            self.folder.note("revisions", {name: revision})
        return encoder

    def size(self, *, quick: Size, default: Size, full: Size | None = None) -> Size:
        """The one of three values that suits the parameters `quick` and `full`."""
        if self.parameters.quick:
            return quick
        return full if self.parameters.full and full is not None else default

    def run(self, jobs: Sequence[Job]) -> list[Arrays]:
        """The result of each job. Finished ones come from the cache."""
        done = run_jobs(jobs, self.parameters.jobs, self.parameters.scheduler)
        return [done[job.key] for job in jobs]

    def finish(self, planned: Iterable[Run]) -> Any:
        """The `Results` of these runs, which are also listed in the result folder."""
        runs = list(planned)
        training = self.parameters.training()
        if self.folder and not training <= self.declared.keys():
            self.declared |= dict.fromkeys(sorted(training))
            with self.folder.adding():
                self.open_folder(str(self.folder.path), self.declared)
        by_seed = sorted(runs, key=lambda run: run.seed)  # the runs of one seed share some work
        jobs = [run.job for run in by_seed]
        done = dict(zip(jobs, self.run(jobs), strict=True))
        results = self.results_kind([(run, done[run.job]) for run in runs], self)
        if self.folder:
            with self.folder.adding():
                self._keep(results, self.folder)
        return results

    def _keep(self, results: Results, folder: ResultFolder) -> None:
        paths = folder.claim(*(run_file(run.about["run_id"]) for run, _ in results.done))
        if all(map(Path.exists, paths)) and folder.lists(results.runs):
            return
        for path, (run, result) in zip(paths, results.done, strict=True):
            results.as_scored(run, result).write(path)
        if not self.question:  # an export, for people to read
            rows = results.predictions.filter(EXPORTED)
            if "confidence" in rows:
                rows = rows.assign(confidence=rows.confidence.astype(float).round(4))
            folder.add_to_list("predictions.csv", rows)
        folder.add_to_list("runs.csv", map_text(results.runs, self.short))

    def plan_trial(self, data: Any, candidates: Any, learner: Any, design: Design) -> Iterable[Run]:
        """A run for each arm, cell and seed. Its `cell` has the grid's keys and the `arm`."""
        raise NotImplementedError

    def trial(
        self,
        data: Any,
        candidates: Any,
        learner: Any,
        *,
        folds: int | None = None,
        seeds: int | None = None,
        controls: bool | Collection[str] = True,
        over: str | None = None,
        split: str = "test",
        metric: Any = None,
        **grid: Iterable[Any],
    ) -> Trial:
        """Does each candidate help the learner on the data? docs/api.md has the forms of each."""
        if over and over not in grid:
            raise InputError(f"over must be a key of the grid, and {over!r} is none.")
        seeds = seeds or self.parameters.seeds
        grid |= {"fold": range(folds)} if folds else {}
        design = Design(folds, seeds, controls, grid)
        results = self.finish(self.plan_trial(data, candidates, learner, design))
        keys = list(dict.fromkeys([*self.trial_keys, *grid]))
        return Trial.of(results, seeds, keys, over, split, metric)

    def verdicts(
        self,
        draws: pd.DataFrame | Mapping[str, pd.Series],
        paper: pd.Series | Sequence[float] | None = None,
        languages: int | None = None,
        of_candidates: bool = False,
    ) -> pd.DataFrame:
        """A row for each claimed gain, from its draws: the interval, corrected `p` and verdict.

        `paper` has the gains that were published, and `languages` counts them if those were
        resampled. A claim holds or is reversed, and a candidate helps or hurts.
        """
        gains = summarise(pd.DataFrame(draws))
        if paper is not None:
            gains.insert(0, "paper", paper)
        words = OF_A_CANDIDATE if of_candidates else OF_A_CLAIM
        return judge(gains, self.parameters.seeds, self.parameters.quick, languages, words)

    def qualified(self, finding: str) -> str:
        """The finding, marked as provisional if there are few seeds. A quick run has none."""
        return qualified(finding, self.parameters.seeds, self.parameters.quick)

    def say_which_differ(
        self, gains: pd.DataFrame, baseline: str, seeds: int | None = None
    ) -> None:
        """Shows a sentence on the table that `compare` returns."""
        verdicts = verdicts_on(gains[["gain", "p"]], {"gain": "better", "loss": "worse"})
        clear = [
            f"{model} is {verdict} on {' '.join(reversed(where))}"
            for (*where, model), verdict in verdicts[verdicts.isin(["better", "worse"])].items()
        ]
        found = "; ".join(clear) or UNCLEAR
        given = self.parameters
        self.say(f"Against {baseline}: {qualified(found, seeds or given.seeds, given.quick)}.")
