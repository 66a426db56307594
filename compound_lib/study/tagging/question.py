"""What a notebook on tagging opens: its parameters, the user's files, and its runs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.hub import XLM_R
from compound_lib.encoders.lookup import is_encoder
from compound_lib.errors import InputError, plain_warnings, readings
from compound_lib.jobs.files_read import stamp
from compound_lib.jobs.keys import digest
from compound_lib.study.base import Study
from compound_lib.study.namespace import find_parameters
from compound_lib.study.results import Run
from compound_lib.study.tagging.grid import plan_grid
from compound_lib.study.tagging.parameters import TaggingParameters, language_list, listed
from compound_lib.study.tagging.results import TaggerResults
from compound_lib.tagging.corpora import CorpusFiles, label_columns, load_treebank
from compound_lib.tagging.labels.tag_sets import label_types
from compound_lib.tagging.learners import tagger_job, train_and_pack, unpacked
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.learners.vectors import ContextVectors, WordVectors
from compound_lib.tagging.lexicon.loading import NO_CORPUS, load_text, load_word_list, running_text
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.sources import Source
from compound_lib.tagging.published import TODAYS_POS, identify, published_name
from compound_lib.tagging.rounds.first_words import write_first_words
from compound_lib.tagging.rounds.labelling import Labelling
from compound_lib.tagging.sentences import sentence_texts
from compound_lib.tagging.setup import Setup, combine
from compound_lib.tagging.sources import Inputs, open_files, read_inputs

SUBSET_NOTICE = "a subset, not comparable with the paper"
MOST_UNLABELLED = 500_000  # words
MOST_LABELS = 500  # in a column that is worth trying as another task


def _read_inputs(given: TaggingParameters) -> Inputs | None:
    if not given.data:
        return None
    test = Path(given.test).expanduser() if given.test else None
    tasks = listed(given.task)
    aux = listed(given.aux)
    also = listed(given.also)
    return read_inputs(given.data, tasks, aux, also, given.words, given.word_column, test=test)


def _hashes(given: TaggingParameters, data: object) -> dict[str, str]:
    """Of all the user's files. Reading them here refuses a bad one before any work."""
    named = list(given.own_treebanks.values())
    for languages in given.languages, given.sources, given.targets:
        named += listed(languages)
    treebanks = [load_treebank(name) for name in named if isinstance(identify(name), Path)]
    others = [*(given.aligned or {"": given.vectors}).values(), given.encoder or ""]
    paths = [Path(name.removeprefix("hf:")).expanduser() for name in others if name]
    if given.encoder:
        _ = Encoder.of(given.encoder).config
    stamps = [state for path in paths for state in stamp(path)]
    found = {"data": data, "treebanks": treebanks, "vectors": stamps}
    return {name: digest(content) for name, content in found.items() if content}


class Question(Study):
    """A study of taggers. Making one reads the user's files, and touches no result folder.

    `inputs` has the corpus that `data` names with its sources, and `unlabelled` any further text.
    `text` is that text as a source, and `word_lists` has any such lists.
    `declared` names the parameters that the notebook has.
    """

    results_kind = TaggerResults

    def __init__(self, name: str, parameters: TaggingParameters, declared: Collection[str]) -> None:
        is_subset = parameters.quick or ("full" in declared and not parameters.full)
        notice = SUBSET_NOTICE if is_subset else ""
        super().__init__(parameters, notice, f"Data: {notice}." if notice else "")
        self.question = name
        self.unlabelled: pd.DataFrame | None = None
        self.text: RawText | None = None
        self.word_lists: dict[str, Source] = {}
        with readings() as self.read:
            self.inputs = _read_inputs(parameters)
            self._read_lexicon(self.inputs.corpus if self.inputs else NO_CORPUS)
        if self.inputs:  # so that its refusals and warnings come before any work
            combine(self.inputs.corpus, {**self.inputs.sources, **self.word_lists})
        if "budget" in declared and (self.inputs or self.word_lists):
            self.labelling()  # which has refusals of its own
        data: object = self.inputs and (*self.inputs, self.unlabelled)
        if self.word_lists or (self.unlabelled is not None and not data):
            data = (data, self.unlabelled, self.word_lists)
        self._hashes = _hashes(parameters, data)

    def _read_lexicon(self, corpus: pd.DataFrame) -> None:
        given = self.parameters
        if given.unlabelled:
            self.unlabelled = running_text(given.unlabelled, corpus, given.encoder, given.read_as)
            with suppress(InputError):  # it has nothing but junk and the corpus's own sentences
                self.text = load_text(self.unlabelled, corpus)
        for name in listed(given.word_list):
            self.word_lists[self.short(name)] = load_word_list(name, corpus)

    def describe(self) -> dict[str, Any]:
        return {"hashes": self._hashes, "encoders": []}

    def listed(self, parameter: str) -> list[str]:
        """The items of a parameter that has commas between them."""
        return listed(getattr(self.parameters, parameter))

    def languages(self, parameter: str, today: bool = False) -> list[str]:
        """The codes or paths of the languages in a parameter. `today` asks for today's POS tags."""
        names = language_list(getattr(self.parameters, parameter))
        return [published_name(name, TODAYS_POS) or name for name in names] if today else names

    def treebank(self, language: str) -> pd.DataFrame:
        """The one that the parameter `treebanks` names for a language, or else the published."""
        own = self.parameters.own_treebanks
        return load_treebank(own.get(language, language)).assign(language=language)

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

    def read_sources(
        self, aux: Sequence[str] = (), also: Sequence[str] = ()
    ) -> dict[str, pd.DataFrame]:
        """More sources for the user's corpus, named as in the parameters `aux` and `also`."""
        given = self.parameters
        return read_inputs(
            given.data, listed(given.task)[:1], aux, also, given.words, given.word_column
        ).sources

    def other_columns(self) -> list[str]:
        """Those of the user's file that have several labels, and not a new one for every word."""
        given = self.parameters
        task = next(iter(listed(given.task)), None)
        files = CorpusFiles.open(given.data, [task], given.word_column, only_train=True)
        others = [name for name in files.train.columns if name != files.choose(task)]
        whole = [name for name in others if not name.startswith(("feats:", "misc:"))]
        return [n for n in whole if n == "lemma" or 1 < files.train.variety(n) < MOST_LABELS]

    def labelling(
        self, corpus: pd.DataFrame | None = None, unlabelled: pd.DataFrame | None = None
    ) -> Labelling:
        """A round of labelling, for the user's own files or else for these words."""
        given = self.parameters
        if corpus is not None:
            return Labelling(corpus, unlabelled, given.unit)
        if self.unlabelled is not None and len(self.unlabelled) > MOST_UNLABELLED:
            raise InputError(
                f"{given.unlabelled} has more than {MOST_UNLABELLED:,} words, which is the limit."
            )
        sources = ({self.text.name: self.text} if self.text else {}) | self.word_lists
        if not self.inputs:
            if not (self.text and self.word_lists):
                raise InputError("Set data; or else both unlabelled and word_list.")
            return Labelling(NO_CORPUS, self.unlabelled, given.unit, sources)
        files, columns = open_files(given.data, listed(given.task), (), given.word_column)
        corpus = self.inputs.corpus
        return Labelling(corpus, self.unlabelled, given.unit, sources, files.files, columns)

    def ask_for_words(self, forms: pd.Series) -> str:
        """Writes a word list to fill in, and returns its name. `forms` has each one's count."""
        if not self.text:
            raise InputError(f"{self.parameters.unlabelled} has no sentences to take words from.")
        return write_first_words(forms, self.text.words, self.parameters.out)

    def need_enough(self, words: pd.DataFrame) -> None:
        """Refuses words that are too few to judge a tagger by."""
        task = label_columns(words)[0]
        is_labelled = words[task].notna()
        sentences = sentence_texts(words)[is_labelled].nunique()
        needs = [
            ("labelled words", is_labelled.sum(), 200),
            ("different sentences", sentences, max(10, self.parameters.folds)),
            ("entities", len(label_types(words, task)), 20),
        ]
        for what, found, least in needs:
            if found < least:
                raise InputError(
                    f"Too few words to judge: {words.language.iloc[0]} has {found} {what} to "
                    f"score, and it takes {least}."
                )

    def plan(
        self,
        make_setup: Callable[..., Setup],
        learner: Learner | Callable[..., Learner],
        seeds: int | None = None,
        **grid: Iterable[Any],
    ) -> Iterator[Run]:
        """The runs of `train`."""
        return plan_grid(make_setup, learner, seeds or self.parameters.seeds, grid)

    def train(
        self,
        make_setup: Callable[..., Setup],
        learner: Learner | Callable[..., Learner],
        seeds: int | None = None,
        **grid: Iterable[Any],
    ) -> TaggerResults:
        """Trains a tagger for each cell of the grid and each seed, unless it is in the cache."""
        return self.finish(self.plan(make_setup, learner, seeds, **grid))

    def fit(self, learner: Learner, setup: Setup, seed: int = 0) -> FittedTagger:
        """One tagger, trained where the study trains, and kept in the cache."""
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
