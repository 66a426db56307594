"""The user's files that a notebook on taggers names, read once and before any work."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib.encoders.encoder import encoder_of_tagger
from compound_lib.errors import InputError, readings
from compound_lib.jobs.files_read import stamp
from compound_lib.jobs.keys import digest
from compound_lib.study.base import Study
from compound_lib.study.tagging.parameters import TaggingParameters, language_list, listed
from compound_lib.tagging.corpora import label_columns, load_treebank
from compound_lib.tagging.labels.tag_sets import label_types
from compound_lib.tagging.lexicon.loading import NO_CORPUS, load_text, read_lexicon, running_text
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.published import TODAYS_POS, identify, published_name
from compound_lib.tagging.rounds.first_words import write_first_words
from compound_lib.tagging.rounds.labelling import Labelling
from compound_lib.tagging.sentences import sentence_texts
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import Inputs, OwnCorpus

SUBSET_NOTICE = "a subset, not comparable with the paper"
MOST_UNLABELLED = 500_000  # words
MOST_LABELS = 500  # in a column that is worth trying as another task


def _hashes(given: TaggingParameters, data: object) -> dict[str, str]:
    """Of all the user's files. Reading them here refuses a bad one before any work."""
    named = list(given.own_treebanks.values())
    for languages in given.languages, given.sources, given.targets:
        named += listed(languages)
    treebanks = [load_treebank(name) for name in named if isinstance(identify(name), Path)]
    others = [*(given.aligned or {"": given.vectors}).values(), given.encoder or ""]
    paths = [Path(name.removeprefix("hf:")).expanduser() for name in others if name]
    if given.encoder:
        _ = encoder_of_tagger(given.encoder).config
    stamps = [state for path in paths for state in stamp(path)]
    found = {"data": data, "treebanks": treebanks, "vectors": stamps}
    return {name: digest(content) for name, content in found.items() if content}


class LoadedFiles(Study):
    """Making one reads the user's files, and touches no result folder.

    `inputs` has the corpus that `data` names with its sources, and `unlabelled` any further text.
    `text` is that text as a source, and `word_lists` has any such lists.
    `declared` names the parameters that the notebook has.
    """

    parameters: TaggingParameters
    inputs: Inputs | None = None
    unlabelled: pd.DataFrame | None = None
    text: RawText | None = None

    def __init__(self, name: str, parameters: TaggingParameters, declared: Collection[str]) -> None:
        is_subset = parameters.quick or ("full" in declared and not parameters.full)
        notice = SUBSET_NOTICE if is_subset else ""
        super().__init__(parameters, notice, f"Data: {notice}." if notice else "")
        self.question = name
        with readings() as self.read:
            self._read_files(parameters)
        if self.inputs:  # so that its refusals and warnings come before any work
            text = {self.text.name: self.text} if self.text and self.word_lists else {}
            combine(self.inputs.corpus, {**self.inputs.sources, **text, **self.word_lists})
        if "budget" in declared and (self.inputs or self.word_lists):
            self.labelling()  # which has refusals of its own
        data: object = self.inputs and (*self.inputs, self.unlabelled)
        if self.word_lists or (self.unlabelled is not None and not data):
            data = (data, self.unlabelled, self.word_lists)
        self._hashes = _hashes(parameters, data)

    def _read_files(self, given: TaggingParameters) -> None:
        corpus = NO_CORPUS
        if given.data:
            self.inputs = self._own.inputs(listed(given.aux), listed(given.also))
            corpus = self.inputs.corpus
        if given.unlabelled:
            self.unlabelled = running_text(given.unlabelled, corpus, given.encoder, given.read_as)
            with suppress(InputError):  # it has nothing but junk and the corpus's own sentences
                self.text = load_text(self.unlabelled, corpus)
        self.word_lists = read_lexicon(corpus, [], listed(given.word_list))

    @cached_property
    def _own(self) -> OwnCorpus:
        given = self.parameters
        if not given.data:
            raise InputError("This needs a corpus of your own. Set data.")
        test = Path(given.test).expanduser() if given.test else None
        named = given.data, listed(given.task), listed(given.aux)
        return OwnCorpus(*named, given.words, given.word_column, test=test)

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

    def read_sources(
        self, aux: Sequence[str] = (), also: Sequence[str] = ()
    ) -> dict[str, pd.DataFrame]:
        """More sources for the user's corpus, named as in the parameters `aux` and `also`."""
        return self._own.inputs(aux, also, only_first=True).sources

    def other_columns(self) -> list[str]:
        """Those of the user's file that have several labels, and not a new one for every word."""
        file = self._own.files.train
        others = [name for name in file.columns if name != next(iter(self._own.columns.values()))]
        whole = [name for name in others if not name.startswith(("feats:", "misc:"))]
        return [name for name in whole if name == "lemma" or 1 < file.variety(name) < MOST_LABELS]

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
        own = self._own
        return Labelling(
            own.corpus, self.unlabelled, given.unit, sources, own.files.files, own.columns
        )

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
