"""Raw text and word lists, from a user's files or from what they hold in Python."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib.encoders.encoder import encoder_of_tagger
from compound_lib.errors import InputError, reading
from compound_lib.files.paths import ShortNames
from compound_lib.tagging.corpora import AS_WRITTEN, WORDS, label_columns, learn_cutter, words_in
from compound_lib.tagging.cutting.cutter import Cutter
from compound_lib.tagging.formats.plain_text import read_plain_text
from compound_lib.tagging.formats.sentences import as_written
from compound_lib.tagging.formats.tokens import lines_of, read_tokens
from compound_lib.tagging.formats.word_lists import as_entries, read_word_list
from compound_lib.tagging.lexicon.lexicon import one_text
from compound_lib.tagging.lexicon.methods import covering_sentences, neighbour_vectors
from compound_lib.tagging.lexicon.raw_text import Covering, Method, RawText
from compound_lib.tagging.lexicon.running_text import is_junk
from compound_lib.tagging.lexicon.word_list import WordList
from compound_lib.tagging.sentences import labelled_sentences

MOST_CHARACTERS = 30_000_000  # of raw text: about five million words
NO_CORPUS = pd.DataFrame(columns=[*WORDS, "tag"], dtype="str")


def _tags_of(corpus: pd.DataFrame) -> Collection[str]:
    return set(corpus[label_columns(corpus)].stack().dropna())


def running_text(
    source: Any, like: pd.DataFrame, encoder: str | None = None, read_as: str | None = None
) -> pd.DataFrame:
    """The words of a file or a list of lines, cut as a tagger of the corpus `like` cuts them."""
    train = labelled_sentences(like[like.split == "train"], label_columns(like))
    pieces = encoder_of_tagger(encoder).piece_starts
    cutter = learn_cutter(train, pieces) if len(train) else Cutter()
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if sum(len(line) for _, line in lines_of(path)) > MOST_CHARACTERS:
            raise InputError(f"{path} has over {MOST_CHARACTERS:,} characters, which is the limit.")
        file = read_tokens(path, _tags_of(train), read_as=read_as, cutter=cutter)
        reading.info(file.summary())
    else:
        lines = "\n".join(x if isinstance(x, str) else " ".join(x) for x in source).split("\n")
        file = read_plain_text(Path("raw text"), [*enumerate(lines, 1)], cutter, read_as or "text")
    words = words_in(file, file.path.name, "train", "text").reset_index(drop=True)
    return words.assign(**{AS_WRITTEN: as_written(file)})


def load_text(
    source: Any,
    like: pd.DataFrame | None = None,
    *,
    encoder: str | None = None,
    read_as: str | None = None,
    method: Method = neighbour_vectors,
) -> RawText:
    """Raw text for `combine`: a file, a list of lines, or a corpus whose labels are not read.

    It is cut as the corpus `like` is, and loses that corpus's sentences and any junk.
    """
    like = NO_CORPUS if like is None else like
    if isinstance(source, RawText):
        return source.without(like)
    is_cut = isinstance(source, pd.DataFrame)
    words = source if is_cut else running_text(source, like, encoder, read_as)
    name = str(words.language.iloc[0]) if "language" in words else "raw text"
    words = words.filter(["sentence", "word", AS_WRITTEN])
    words = words.assign(word=words.word.str.replace("\xad", ""))[words.word != "\xad"]
    words = words[~is_junk(words, like)]
    if words.empty:
        raise InputError(f"{name} has no sentence, only numbers, marks or addresses.")
    return RawText(words, name, method).without(like)


def load_word_list(
    source: Any, like: pd.DataFrame | None = None, *, method: Covering = covering_sentences
) -> WordList:
    """A word list for `combine`: a file, a dict, a Series, or pairs of a word and its class.

    A class that is a tag of the corpus `like` is never taken for several.
    """
    if isinstance(source, WordList):
        return source
    tags = _tags_of(NO_CORPUS if like is None else like)
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        return WordList(read_word_list(path, tags), path.name, method)
    is_keyed = isinstance(source, Mapping | pd.Series)
    table = pd.DataFrame(list(source.items()) if is_keyed else source)
    if table.shape[1] != 2:
        raise InputError("A word list needs two columns: the words, and their classes.")
    table = table.set_axis(["word", "class"], axis=1).explode("class").dropna().astype("str")
    if table.empty:
        raise InputError("The word list gives no word a class.")
    return WordList(as_entries(table.word, table["class"], tags), method=method)


def read_lexicon(
    corpus: pd.DataFrame,
    texts: Sequence[Any],
    lists: Sequence[Any],
    encoder: str | None = None,
    read_as: str | None = None,
) -> dict[str, RawText | WordList]:
    """The sources for the options `--text` and `--word-list`, by name. All texts become one."""
    short = ShortNames(own for own in lists if isinstance(own, str | Path))
    sources: dict[str, RawText | WordList] = {}
    text = one_text([load_text(own, corpus, encoder=encoder, read_as=read_as) for own in texts])
    if text:
        sources[text.name] = text
    for own in lists:
        listed = load_word_list(own, corpus)
        name = short(str(own)) if isinstance(own, str | Path) else listed.name
        sources[f"{name} (list)" if name in sources else name] = listed
    return sources
