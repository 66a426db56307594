"""The labels of a round that look like typing errors."""

from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from compound_lib.tagging.formats.checks import new_tags
from compound_lib.tagging.formats.token_file import TokenFile
from compound_lib.tagging.labels.tag_sets import STANDARD_SETS, standard_set


def likely_typos(file: TokenFile, column: str, listed: Iterable[str]) -> pd.Series:
    """By the word's place in the file, the tag that was probably meant, or an empty text.

    A typo is a tag that is new in the round, and is no class that is `listed`. It resembles a
    commoner tag, or is a number among names, or is used only once.
    """
    tags = file.labels(column)
    if not file.suggestions(column).count():
        return pd.Series(dtype="str")
    new, others = new_tags(file, column, tags)
    standard = STANDARD_SETS.get(standard_set(pd.concat([others, new])) or "", set())
    known = {*others, *listed, *standard}
    meant = {}
    for tag, times in new[~new.isin(known)].value_counts().items():
        spellings = {name.casefold(): name for name in sorted(known)}
        alike = [spellings[name] for name in get_close_matches(tag.casefold(), spellings, 1)]
        if not (alike or times == 1 or (tag.isdigit() and not "".join(known).isdigit())):
            known.add(tag)
            continue
        for line in new.index[new == tag]:
            place = tags.index.get_loc(line)
            meant[place] = tags[line].replace(tag, alike[0]) if alike else ""
    return pd.Series(meant, dtype="str").sort_index()
