"""Checks a corpus's labels, and whether a source has the same set of tags."""

import pandas as pd

from compound_lib.errors import InputError, some_of
from compound_lib.tagging.formats.entity_tags import TAG, are_entities
from compound_lib.tagging.labels.lemmas import is_lemma
from compound_lib.tagging.labels.spans import sentence_starts, spans

MOST_TAGS = 5000
MOST_WORDS = 2_000_000
UNIVERSAL = "ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
STANDARD_SETS = {"POS": set(UNIVERSAL.split()), "entities": {"PER", "ORG", "LOC"}}
FOREIGN = 0.1  # with a larger share of labels that yours lacks, a corpus has another tag set
BY_CHANCE = 10  # a corpus may lack a label by chance if it is expected fewer times than this


def label_types(words: pd.DataFrame, task: str) -> pd.Series:
    """The tag of each word that has one, or the type of each entity."""
    tags = words[task].dropna()
    if not (are_entities(tags.unique()) or (tags == "O").all()):
        return tags
    found = spans(words[task].tolist(), sentence_starts(words))
    return pd.Series([kind[1:] for _, _, kind in found], dtype="str")


def standard_set(types: pd.Series) -> str | None:
    """The name of the standard tag set that nearly all of these labels belong to, if any."""
    fitting = (n for n, tags in STANDARD_SETS.items() if types.isin(tags).mean() >= 1 - FOREIGN)
    return next(fitting, None)


def compare_tag_sets(ours: pd.Series, theirs: pd.Series) -> tuple[bool, list[str]]:
    """Whether their labels are of our tag set, and which of them we do not use.

    A label of a standard set that we lack only by chance counts as ours.
    """
    if ours.empty:
        return True, []
    lacking = theirs.value_counts(normalize=True).drop(ours.unique(), errors="ignore")
    standard = lacking.index.isin(STANDARD_SETS.get(standard_set(ours) or "", []))
    by_chance = lacking * len(ours) < BY_CHANCE
    if (~ours.isin(theirs.unique())).mean() > FOREIGN:  # each has its own labels: that is no chance
        foreign = lacking[~standard]
    else:
        foreign = lacking[~standard & ~by_chance]
    return foreign.sum() <= FOREIGN, list(lacking.index[~(standard & by_chance)])


def fitted_to(
    main: pd.DataFrame, source: pd.DataFrame, task: str, name: str, notes: list[str]
) -> pd.Series:
    """A source's labels for a task of the main corpus, without those that are not learnt."""
    ours = label_types(main, task)
    tags = source[task]
    if standard_set(ours) == "POS":  # version 2 of Universal Dependencies renamed one tag
        for theirs, yours in ("CONJ", "CCONJ"), ("CCONJ", "CONJ"):
            if (ours == yours).any() and not (ours == theirs).any():
                tags = tags.replace(theirs, yours)
    types = label_types(source.assign(**{task: tags}), task)
    entities = are_entities(tags.unique())
    same, unused = compare_tag_sets(ours, types)
    only_ours = ours[~ours.isin(types.unique())]
    if not same or (len(ours) and len(types) and entities != are_entities(main[task].unique())):
        raise InputError(
            f"{name} has another tag set, so it is no more data for the same task. "
            f"Only it has: {some_of(unused)}. "
            f"Only yours has: {some_of(only_ours.value_counts().index)}. "
            "Give it as aux, and it gets a head of its own."
        )
    if len(only_ours) > FOREIGN * len(ours):
        notes.append(
            f"{name} never uses your labels {some_of(only_ours.value_counts().index)}. "
            "If it has another tag set, give it as aux."
        )
    if not unused:
        return tags
    notes.append(f"{name}: tags that yours lacks are not learnt: {some_of(unused)}.")
    return tags.mask((tags.str[2:] if entities else tags).isin(unused))


def check_size(words: pd.DataFrame, task: str, name: str) -> None:
    tags = 0 if is_lemma(task) else words[task].nunique()
    if tags > 2 * words.word.nunique():
        raise InputError(f"{name} has far more tags than words. Put the word first.")
    if tags > MOST_TAGS:
        raise InputError(f"{name} has {tags:,} tags; the limit is {MOST_TAGS:,}.")
    if len(words) > MOST_WORDS:
        raise InputError(f"{name} has {len(words):,} words; the limit is {MOST_WORDS:,}.")


def check_labels(words: pd.DataFrame, task: str, name: str, notes: list[str]) -> None:
    check_size(words, task, name)
    tags = words[task].dropna().drop_duplicates()
    if tags.empty or is_lemma(task):
        return
    twins = tags[tags.str.lower().duplicated(keep=False)]
    if len(twins):
        notes.append(f"{name} has tags that differ only in case: {some_of(twins)}. Each counts.")
    odd = tags[~tags.str.fullmatch(TAG)]
    if len(odd) and words[task].isin(odd).mean() < 0.5 and tags.str.match("[BI][-_]").any():
        where = f", line {words.line[odd.index[0]]}" if "line" in words else ""
        notes.append(
            f"{name}{where}: {odd.iloc[0]!r} is no entity tag such as O or B-PER, so all of these "
            "tags are learnt and scored word by word, not as spans."
        )
