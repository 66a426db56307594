"""What notebook 18 writes into a round's file, beside the user's own words and labels.

In a table each mark is a column. In CoNLL-U the first two are keys of MISC, and the last a comment.
"""

import re

TO_DO = "to do"  # one of the four words below. Any other note there counts as the last
SUGGESTED = "suggested"
SOURCE_TEXT = "chosen as"  # of a sentence that was added, as it stood in the unlabelled text
LABEL = "label"
CHECK = "check"
CHECKED = "checked"  # what `check` becomes in the next round
SKIP = "skip"
TO_DO_KEY = "ToDo"
SOURCE_COMMENT = "# chosen_as = "
# Columns that never hold labels. `confidence` and `context` are from the notebook's tables.
NEVER_LABELS = re.compile(
    rf"(?i){SUGGESTED}( .+)?|{TO_DO}|{SOURCE_TEXT}|confidence|context"
    rf"|misc:(Suggested\w*|{TO_DO_KEY}(Note)?|Spaces(After|Before))"
)


def suggested_heading(column: str, several: bool) -> str:
    return f"{SUGGESTED} {column}" if several else SUGGESTED


def suggested_key(field: str) -> str:
    """Such as SuggestedXPOS, which says where the tag belongs."""
    name, _, key = field.partition(":")
    return re.sub(r"\W", "_", f"Suggested{name.upper()}{key and '_'}{key}")
