"""A file's words with new tags, as CoNLL-U, plain columns or JSON lines."""

import json
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from compound_lib.io.token_columns import FIELDS, NOTHING, TokenFile, is_field
from compound_lib.tagging.spans import are_entities, spans

Sentence = tuple[list[str], list[str], list[str]]  # comments, words, tags


def _sentences(file: TokenFile, tags: Iterable[str]) -> Iterator[Sentence]:
    cuts, comments = np.flatnonzero(file.starts)[1:], defaultdict(list)
    last_lines = file.words.index[cuts - 1].tolist()
    for number, comment in file.comments:
        comments[bisect(last_lines, number)].append(comment)
    words, found = (np.split(np.array(list(side), object), cuts) for side in (file.words, tags))
    for at in range(len(words)):
        yield comments[at], words[at].tolist(), found[at].tolist()


def _with_tag(cells: list[str], field: str, tag: str) -> str:
    name, _, key = field.partition(":")
    at = FIELDS.index(name)
    if key:
        entries = [e for e in cells[at].strip().split("|") if e.split("=")[0] not in (key, NOTHING)]
        entries += [f"{key}={tag}"] * (tag != NOTHING)
        tag = "|".join(sorted(entries, key=str.lower) if name == "feats" else entries) or NOTHING
    return "\t".join([*cells[:at], tag, *cells[at + 1 :]])


def as_conllu(file: TokenFile, tags: Iterable[str], column: str = "upos") -> str:
    """With `tags` in that field if it is one, else the fourth. CoNLL-U keeps everything else."""
    field = column if is_field(column) else "upos"
    if file.conllu:
        lines = dict(file.conllu)
        for number, tag in zip(file.words.index, tags, strict=True):
            lines[number] = _with_tag(lines[number].split("\t"), field, tag)
        return "\n".join(lines.values()).rstrip("\n") + "\n\n"
    written = []
    for comments, words, found in _sentences(file, tags):
        has_text = any(comment.startswith(("# text =", "# text=")) for comment in comments)
        written += [*comments, *[f"# text = {' '.join(words)}"] * (not has_text)]
        for position, (word, tag) in enumerate(zip(words, found, strict=True), 1):
            written.append(_with_tag([str(position), word, *NOTHING * 8], field, tag))
        written.append("")
    return "\n".join(written) + "\n"


def as_columns(file: TokenFile, tags: Iterable[str]) -> str:
    return "".join(
        "\n".join([*comments, *map("\t".join, zip(words, found, strict=True))]) + "\n\n"
        for comments, words, found in _sentences(file, tags)
    )


def as_json_lines(file: TokenFile, tags: Iterable[str], known: Iterable[str]) -> str:
    """If the `known` tags mark entities, these are listed too."""
    lines, marks_entities = [], are_entities(known)
    for comments, words, found in _sentences(file, tags):
        sentence: dict[str, object] = {"words": words, "tags": found}
        if marks_entities:
            sentence["entities"] = [
                {"start": start, "end": end, "type": kind[1:], "text": " ".join(words[start:end])}
                for start, end, kind in spans(found, np.zeros(len(found), bool))
            ]
        sentence |= {"comments": comments} if comments else {}
        lines.append(json.dumps(sentence, ensure_ascii=False) + "\n")
    return "".join(lines)
