"""The tags that mark entities, and the one place where their many spellings become `B-PER`."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from compound_lib.errors import InputError

TAG = re.compile(r"O|[BIESLU](-.+)?")
PLAIN_TAG = re.compile(r"[BIESLU](-[\w .-]+)?")  # unlike B-LOC#O, which is a note on two labellings
SPELLINGS = r"(?P<mark>[BIESLUM])[-_](?P<kind>.+)", r"(?P<kind>.+)[-_](?P<mark>[BIESLUM])"
USUAL_TYPE = re.compile(r"PER(S|SON)?|ORG(ANI[SZ]ATION)?|LOC(ATION)?|GPE|MISC", re.I)
NEARLY_ALL = 0.8
NO_ENTITY = re.compile(r"[^\w\s]+|none|out(side)?|other", re.I)  # what people write for O


def are_entities(tags: Iterable[Any]) -> bool:
    found = {tag for tag in set(tags) if isinstance(tag, str)}
    marked = {"B", "I"} <= found or any(len(tag) > 1 for tag in found)
    return marked and all(map(TAG.fullmatch, found))


def _respelt(tag: str, spelling: str) -> str | None:
    """None if the tag is no entity tag in that spelling."""
    if tag in ("O", "o", "0", "B", "I"):
        return tag.upper().replace("0", "O")
    if not (found := re.fullmatch(spelling, tag, re.I)):
        return tag if TAG.fullmatch(tag) else None
    mark = found["mark"].upper().replace("M", "I")
    return "O" if found["kind"] in ("O", "o") else f"{mark}-{found['kind']}"


def _with_usual_outside(tags: pd.Series, where: str) -> pd.Series:
    """Where all tags but one mark entities, and none is O, that one may stand for O."""
    distinct = tags.dropna().unique()
    for spelling in SPELLINGS:
        usual = {tag: _respelt(tag, spelling) for tag in distinct}
        odd = [tag for tag in distinct if usual[tag] is None]
        marked = [tag for tag in usual.values() if tag is not None]
        begins = any(tag.startswith("B-") for tag in marked)
        if len(odd) != 1 or "O" in marked or not begins:
            continue
        is_odd = tags == odd[0]
        is_common = is_odd.sum() > (1 - NEARLY_ALL) * tags.count()
        if is_common and NO_ENTITY.fullmatch(odd[0]):
            return tags.mask(is_odd, "O")
        if is_common and len(marked) > 1 and all(map(PLAIN_TAG.fullmatch, marked)):
            raise InputError(
                f"{where} {is_odd.idxmax()}: {odd[0]!r} is no entity tag, as the others are. "
                "If it marks the words outside any entity, write O."
            )
    types = [tag for tag in distinct if USUAL_TYPE.fullmatch(tag)]
    others = [tag for tag in distinct if tag not in types]
    if types and len(others) == 1 and NO_ENTITY.fullmatch(others[0]):
        return tags.replace(others[0], "O")
    return tags


def _marked(tags: pd.Series, where: str) -> pd.Series | None:
    """The tags respelt, if nearly all have a mark such as B or stand outside any entity."""
    for spelling in SPELLINGS:
        usual = tags.map({tag: _respelt(tag, spelling) for tag in tags.dropna().unique()})
        marks = {tag[0] for tag in usual.dropna().unique()}
        telling = "O" in marks or (marks & set("BI") and (len(marks) > 1 or tags.isna().any()))
        if telling and are_entities(usual.unique()) and usual.count() >= NEARLY_ALL * tags.count():
            odd = tags[usual.isna()].dropna()
            if len(odd):
                raise InputError(
                    f"{where} {odd.index[0]}: {odd.iloc[0]!r} is no entity tag such as O or B-PER, "
                    "as the others are. Correct it, or write _ if the tag is not known."
                )
            return usual.astype(tags.dtype)
    return None


def _from_bare_types(tags: pd.Series, starts: pd.Series) -> pd.Series | None:
    """With tags such as PER PER O, a run of one type is one entity."""
    outside = tags.isin(["O", "o", "0"])
    types = pd.Series(tags[~outside].dropna().unique(), dtype="str")
    mostly_o = (tags == "O").sum() > tags.count() / 2 and (types.str.len() > 1).all()
    if types.empty or not (mostly_o or types.str.fullmatch(USUAL_TYPE).all()):
        return None
    goes_on = (tags == tags.shift()) & ~starts
    return ("B-" + tags).mask(goes_on, "I-" + tags).mask(outside, "O")


def normalised(tags: pd.Series, starts: pd.Series, where: str) -> pd.Series:
    """Labels in composed form, with entity tags in their usual spelling. NaN is no label.

    A refusal names its place as `where` and the tag's index.
    """
    tags = _with_usual_outside(tags.str.normalize("NFC"), where)
    entities = _marked(tags, where)
    if entities is None:
        entities = _from_bare_types(tags, starts)
    return tags if entities is None else entities


def with_outside(tags: pd.Series) -> pd.Series:
    """Entities with no O anywhere were marked alone, so the blanks among them are O."""
    marked_alone = are_entities(tags.unique()) and not (tags == "O").any()
    return tags.fillna("O") if marked_alone else tags
