"""What training taggers returns to a notebook."""

import pandas as pd

from compound_lib.files.archives import Arrays
from compound_lib.study.output.run_files import Scored
from compound_lib.study.results import Results, Run
from compound_lib.tagging.labels.spans import span_rows
from compound_lib.tagging.sentences import sentence_texts


def _scheme(run: Run) -> str | None:
    return getattr(run.job.inputs.get("setup"), "scheme", None)  # a reader's job may have no setup


class TaggerResults(Results):
    """Tags are scored word by word, and entities span by span."""

    @property
    def has_entities(self) -> bool:
        return any(map(_scheme, (run for run, _ in self.done)))

    def as_scored(self, run: Run, result: Arrays) -> Scored:
        if not _scheme(run):
            return super().as_scored(run, result)
        splits = run.predictions(result).groupby("split")
        return Scored.of(pd.concat(span_rows(words) for _, words in splits), "span F1")

    def scored(self, split: str = "test", by_text: bool = False) -> pd.DataFrame:
        """The predictions that `metric` counts: a row for each word, or for each span."""
        runs = self._each(split)
        rows = pd.concat(map(span_rows, runs) if self.has_entities else runs, ignore_index=True)
        if by_text:  # equal sentences get one name
            items = {id(run.items): run.items for run, _ in self.done}.values()
            texts = [sentence_texts(words).groupby(words.sentence).first() for words in items]
            rows["sentence"] = rows.sentence.map(pd.concat(texts).groupby(level=0).first())
        return rows
