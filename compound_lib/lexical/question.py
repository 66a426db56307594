"""What every notebook of part two starts from: its parameters, workers and result folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

import pandas as pd

from compound_lib.lexical.experiment import Taggings, plan
from compound_lib.lexical.job import Lookup
from compound_lib.lexical.parameters import Parameters
from compound_lib.lexical.settings import Settings, Setup
from compound_lib.lexical.word_vectors import no_vectors, type_vectors
from compound_lib.significance import qualified, verdict
from compound_lib.storage import Arrays, digest
from compound_lib.study.export import paragraph
from compound_lib.study.presenter import Presenter, plain_warnings
from compound_lib.study.workers import Job, run_jobs
from compound_lib.vectors.names import encoder_name

CASED_BERT = "google-bert/bert-base-cased"
Size = TypeVar("Size")


class Question(Presenter):
    def __init__(self, name: str, parameters: Parameters) -> None:
        self.name, self.parameters = name, parameters
        if not parameters.full:
            self.notice = "a subset, not comparable with the paper"

    def open_folder(self, out: str) -> None:
        identity = digest(replace(self.parameters, jobs=None, scheduler=None, out=None))[:12]
        self.keep_in(out, {"study": identity, "parameters": asdict(self.parameters)}, self.name)

    def _repr_html_(self) -> str:
        given = self.parameters
        return paragraph(
            f"Data: {self.notice}. " * bool(self.notice)
            + f"Seeds: {given.seeds}."
            + " This is a quick run: it shows that things work, and nothing more." * given.quick
        )

    def size(self, *, quick: Size, default: Size, full: Size) -> Size:
        return quick if self.parameters.quick else full if self.parameters.full else default

    def settings(self, **choices: Any) -> Settings:
        """The parameter `epochs`, if it is set, overrides the one chosen here."""
        chosen = Settings(**choices)
        return replace(chosen, epochs=self.parameters.epochs or chosen.epochs)

    def vectors(self, corpora: Iterable[pd.DataFrame]) -> Lookup:
        """For every word of these corpora, from the parameter `vectors`."""
        return type_vectors(self.parameters.aligned or self.parameters.vectors, corpora)

    @property
    def encoder(self) -> str:
        given = self.parameters
        return encoder_name(given.encoder or ("minilm" if given.quick else CASED_BERT))

    def train(
        self,
        setup: Callable[..., Setup],
        lookup: Lookup = no_vectors,
        seeds: int | None = None,
        **grid: Iterable[Any],
    ) -> Taggings:
        """A tagger for each combination in `grid` and each seed. Finished ones are not rerun."""
        runs = list(plan(setup, grid, seeds or self.parameters.seeds, lookup))
        results = Taggings(list(zip(runs, self.run([run.job for run in runs]), strict=True)))
        self.record(results.runs)
        return results

    def run(self, jobs: Sequence[Job]) -> list[Arrays]:
        done = run_jobs(jobs, self.parameters.jobs, self.parameters.scheduler)
        return [done[job.key] for job in jobs]

    def record(self, runs: pd.DataFrame) -> None:
        if self.folder:
            self.folder.add_runs(runs)

    def judged(self, gains: pd.DataFrame, repeats: int | None = None) -> pd.DataFrame:
        """Adds a verdict on each gain, as a claim that it is positive and as large as `paper`.

        `repeats` counts the languages, if those were resampled. `p` is then at least the chance
        that so many agree on a sign by luck, which resampling a few of them cannot show.
        """
        if repeats:
            gains = gains.assign(p=gains.p.clip(lower=2 * 0.5**repeats))
        rows = gains.reindex(columns=["gain", "high", "p", "paper"]).to_numpy()
        how = repeats or self.parameters.seeds, self.parameters.quick
        return gains.assign(verdict=[qualified(verdict(*row), *how) for row in rows])


def open_question(
    name: str, namespace: Mapping[str, object] | None = None, **changes: object
) -> Question:
    """From the parameters among a notebook's `globals()`, or from keywords, or from both."""
    plain_warnings()
    question = Question(name, Parameters.read(namespace or {}, **changes))
    if question.parameters.out:
        question.open_folder(question.parameters.out)
    return question
