"""What training taggers returns to a notebook."""

from collections.abc import Sequence

import pandas as pd

from compound_lib.files.archives import Arrays
from compound_lib.metrics import Metric, accuracy, span_f1
from compound_lib.stats import multi_bootstrap
from compound_lib.study.output.run_files import Scored
from compound_lib.study.results import Results, Run
from compound_lib.tagging.labels.spans import span_rows
from compound_lib.tagging.sentences import sentence_texts


class TaggerResults(Results):
    """Tags are scored word by word, and entities span by span."""

    @property
    def has_entities(self) -> bool:
        return any(run.job.setup.scheme for run, _ in self.done)

    @property
    def metric(self) -> Metric:
        return span_f1 if self.has_entities else accuracy

    @property
    def measure(self) -> str:
        return "span F1" if self.has_entities else "accuracy"

    def as_scored(self, run: Run, result: Arrays) -> Scored:
        setup = run.job.inputs.get("setup")  # a job of a reader's own may have none
        if not getattr(setup, "scheme", None):
            return super().as_scored(run, result)
        splits = run.predictions(result).groupby("split")
        return Scored.of(pd.concat(span_rows(words) for _, words in splits), "span F1")

    def scored(self, split: str = "test") -> pd.DataFrame:
        """The predictions that `metric` counts: a row for each word, or for each span."""
        runs = self._each(split)
        return pd.concat(map(span_rows, runs) if self.has_entities else runs, ignore_index=True)

    def bootstrap(
        self, by: Sequence[str], split: str = "test", by_text: bool = False, seed: int = 0
    ) -> pd.DataFrame:
        """Draws of the score, over seeds and sentences. `by_text` draws equal sentences as one."""
        rows = self.scored(split)[[*by, "seed", "sentence", "gold", "predicted"]]
        if by_text:
            items = [run.items for run, _ in self.done]
            texts = [sentence_texts(words).groupby(words.sentence).first() for words in items]
            rows["sentence"] = rows.sentence.map(pd.concat(texts).groupby(level=0).first())
        return multi_bootstrap(rows, self.metric, by, seed=seed)
