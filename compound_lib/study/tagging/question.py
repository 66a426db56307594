"""What a notebook on tagging opens, and how it trains."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from compound_lib.encoders.hub import XLM_R
from compound_lib.encoders.lookup import is_encoder
from compound_lib.errors import plain_warnings
from compound_lib.jobs.keys import digest
from compound_lib.study.grids import call, cells, refuse_idle_keys
from compound_lib.study.namespace import find_parameters
from compound_lib.study.results import Run
from compound_lib.study.tagging.arms import named, setup_of
from compound_lib.study.tagging.grid import plan_grid
from compound_lib.study.tagging.loading import LoadedFiles
from compound_lib.study.tagging.parameters import TaggingParameters
from compound_lib.study.tagging.results import TaggerResults
from compound_lib.study.trial import Design
from compound_lib.tagging.learners import tagger_job, train_and_pack, unpacked
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.learners.vectors import ContextVectors, WordVectors
from compound_lib.tagging.setup import Setup


class Question(LoadedFiles):
    """Trains taggers."""

    results_kind = TaggerResults

    def word_vectors(self) -> WordVectors:
        """Those that the parameter `vectors` names."""
        given = self.parameters
        for source in filter(is_encoder, (given.aligned or {"": given.vectors}).values()):
            self.uses(source)
        return WordVectors.of(given.aligned or given.vectors)

    def context_vectors(
        self, encoder: str | None = None, bits: int | None = None
    ) -> ContextVectors:
        """Those of an encoder, by default the one that the parameter `encoder` names."""
        return ContextVectors.of(self.uses(encoder or self.parameters.encoder or XLM_R), bits)

    def train(
        self,
        make_setup: Callable[..., Setup],
        learner: Any,
        seeds: int | None = None,
        **grid: Iterable[Any],
    ) -> TaggerResults:
        """Trains a tagger for each cell of the grid and each seed, unless it is in the cache."""
        return self.finish(plan_grid(make_setup, learner, seeds or self.parameters.seeds, grid))

    def plan_trial(self, data: Any, candidates: Any, learner: Any, design: Design) -> Iterator[Run]:
        functions = [own for own in (data, candidates, learner) if callable(own)]
        own_keys = ["fold"] * bool(design.folds) + ["words"] * (not callable(data))
        refuse_idle_keys({k: v for k, v in design.grid.items() if k not in own_keys}, functions)
        cell, seed = next(cells(1, **design.grid))
        arms = design.arms(named(call(candidates, cell | {"seed": seed})))

        def make_setup(arm: str, **cell: Any) -> Setup:
            return setup_of(arms[arm], data, candidates, design.folds, cell)

        return plan_grid(make_setup, learner, design.seeds, {**design.grid, "arm": arms})

    def fit(self, learner: Any, setup: Setup, seed: int = 0) -> FittedTagger:
        """One tagger. One of ours is trained where the study trains, and kept in the cache."""
        if not isinstance(learner, Learner):
            return learner.fit(setup, seed)
        (result,) = self.run([tagger_job(learner, setup, seed, train_and_pack)])
        return unpacked(result, learner)

    def model_of(self, runs: Sequence[Run]) -> FittedTagger:
        (run,) = runs
        return self.fit(run.job.learner, run.job.setup, run.seed)

    def keep_tagger(self, tagger: FittedTagger, name: str) -> str:
        """Saves it in the result folder, or else here under a name of its own. Says where."""
        if self.folder:
            with self.folder.adding():
                tagger.save(*self.folder.claim(f"taggers/{name}.tagger"))
            return f"in the result folder, as taggers/{name}.tagger"
        path = Path(f"{name}-{digest(tagger.arrays)[:6]}.tagger")
        tagger.save(path)
        return f"as {path}"


def open_question(
    name: str, namespace: Mapping[str, object] | None = None, **changes: object
) -> Question:
    """A study of taggers, from the parameters among a notebook's `globals()` and keywords."""
    plain_warnings()
    found = find_parameters(namespace or {}, TaggingParameters.names())
    parameters = TaggingParameters.read(found.values, **changes)
    question = Question(name, parameters, {*found.values, *changes})
    return question.start(found, changes)
