"""Which field of CoNLL-U a tagger's task goes to, and which column of a file has its labels."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.formats.token_file import FIELDS, TokenFile
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.scores import as_read
from compound_lib.tagging.labels.tag_sets import STANDARD_SETS, label_types


def field_for(task: str, labels: Labels) -> str:
    """Where a task's tags go in CoNLL-U. Those that belong in no field get a key in MISC."""
    name, colon, key = task.partition(":")
    fields = ["feats", "misc"] if colon else ["lemma", "upos", "xpos", "feats", "deprel", "misc"]
    if name.lower() in fields and (colon or not labels.scheme):
        return name.lower() + colon + key
    if labels.edits:
        return "lemma"
    if np.isin(labels.names, [*STANDARD_SETS["POS"]]).mean() > 0.5:
        return "upos"
    return "misc:" + ("tag" if task.isdigit() else re.sub(r"[\s|=]+", "_", task))


def fields_to_fill(
    file: TokenFile, tasks: Mapping[str, Labels], kept: Mapping[str, str | None]
) -> dict[str, str]:
    """A field for each task, and never one for two. `kept` has any column whose tags stay."""
    fields: dict[str, str] = {}
    for task, labels in tasks.items():
        field = field_for(task, labels)
        if file.conllu and kept.get(task):
            field = str(kept[task])
        elif file.conllu and field.startswith("misc:") and not task.isdigit():
            own = file.find(task)  # CoNLL-U Plus may have a column for it
            field = own if own and own not in FIELDS else field
        fields[task] = f"misc:{task}" if field in fields.values() else field
    return fields


def share_known(file: TokenFile, column: str, labels: Labels) -> float:
    """The share of a column's labels, or of its types of entity, that the tagger has."""
    words = pd.DataFrame({"sentence": file.sentences, "gold": file.labels(column)})
    known = list(as_read(np.array(labels.names, object), np.ones(len(labels.names), bool)))
    known = [tag[2:] for tag in known] if are_entities(words.gold.unique()) else known
    types = label_types(words, "gold")
    return 1.0 if labels.edits or types.empty else float(types.isin(known).mean())


def column_of(file: TokenFile, task: str, labels: Labels) -> str | None:
    """The file's column for a task: by its name, by its field, or as the only one with its tags."""
    for name in task, field_for(task, labels):
        found = None if name.isdigit() else file.find(name)
        if found in file.columns:
            return found
    whole = [name for name in file.columns if file.labels(name).count() and not labels.edits]
    fitting = [name for name in whole if share_known(file, name, labels) > 0.5]
    if task.isdigit() and file.find(task) in fitting:
        return file.find(task)
    if len(fitting) > 1 and file.usual and file.names[file.usual] in fitting:
        return file.names[file.usual]
    if len(fitting) > 1:
        raise InputError(
            f"{file.path}: which column has {task}? {file.listed()} Head that one {task}."
        )
    return next(iter(fitting), None)
