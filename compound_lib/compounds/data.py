"""The data sets, by name or path, as one kind of DataFrame."""

import re
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from compound_lib.compounds.columns import as_label
from compound_lib.compounds.splits import make_split, task_names
from compound_lib.compounds.table import MOST_LINES, check_rows, check_test_labels, read_table
from compound_lib.errors import InputError
from compound_lib.files.downloads import published_file
from compound_lib.files.tables import SPLIT_NAMES, SPLITS, split_sheet
from compound_lib.files.text import read_text

TRATZ = {
    "tratz-random": ("fine", "random"),
    "tratz-lexical": ("fine", "lexical"),
    "tratz-coarse-random": ("coarse", "random"),
    "tratz-coarse-lexical": ("coarse", "lexical"),
}
SAMPLE_FILES = {"sample": "sample.tsv", "sample-german": "german.csv"}
NAMES = ("fares2016", *SAMPLE_FILES, *TRATZ)
SAMPLES = Path(__file__).parent / "samples"
SAMPLE_NOTICE = "sample, model-labelled, not comparable with the paper"
_fetch = partial(
    published_file, otherwise=", or use the data set `sample`, which needs no download"
)


def _read_conll(path: Path, word_form: str) -> pd.DataFrame:
    """One file in the authors' layout, indexed by the line on which each compound starts."""
    lines = enumerate(read_text(path, MOST_LINES).split("\n"), 1)
    rows = {}
    for filled, group in groupby(lines, lambda line: bool(line[1].strip())):
        block = [(n, [cell.strip() for cell in line.split("\t")]) for n, line in group]
        block = [(number, cells) for number, cells in block if not cells[0].startswith("#")]
        if not filled or not block:
            continue
        for number, cells in block:
            if len(cells) < 8 or not all(cells[:8]) or any(cells[8:]):
                raise InputError(f"{path}, line {number}: expected 8 filled, tab-separated cells.")
        start = block[0][0]
        labels = {cells[7] for _, cells in block}
        if len(block) < 2 or len(labels) > 1:
            raise InputError(
                f"{path}, line {start}: a compound is two or more lines with the same relation, "
                "then a blank line."
            )
        words = [cells[2 if word_form == "lemma" else 1] for _, cells in block]
        rows[start] = " ".join(words[:-1]), words[-1], None if labels == {"_"} else labels.pop()
    if not rows:
        raise InputError(f"{path} is empty.")
    return pd.DataFrame(rows.values(), list(rows), ["left", "right", "label"], dtype="str")


def _check_aligned(tables: dict[Path, pd.DataFrame]) -> None:
    (first_path, first), *others = tables.items()
    for path, table in others:
        for ours, theirs in zip(table.itertuples(), first.itertuples(), strict=False):
            if (ours.left, ours.right) != (theirs.left, theirs.right):
                raise InputError(
                    f"{path}, line {ours.Index} has '{ours.left} {ours.right}' where "
                    f"{first_path.name} has '{theirs.left} {theirs.right}'. Label sets must align."
                )
        if len(table) != len(first):
            raise InputError(
                f"{path} has {len(table)} compounds and {first_path.name} has {len(first)}."
            )


def _join_label_sets(files: dict[str, dict[str, Path]], word_form: str) -> pd.DataFrame:
    parts = []
    for split in (split for split in SPLITS if any(split in paths for paths in files.values())):
        for task, paths in files.items():
            if split not in paths:
                folder = next(iter(paths.values())).parent
                raise InputError(f"{folder} has no {split} file for {task}, but has for others.")
        tables = {paths[split]: _read_conll(paths[split], word_form) for paths in files.values()}
        _check_aligned(tables)
        path, first = next(iter(tables.items()))
        part = first[["left", "right"]].assign(split=split)
        for task, table in zip(files, tables.values(), strict=True):
            part[task] = table.label.map(as_label).astype(table.label.dtype).array
        parts.append(part.rename(index=f"{{}} of {path.name}".format))
    return pd.concat(parts)


def _read_conll_folder(folder: Path, word_form: str) -> pd.DataFrame:
    """Files named `<label set>_<split>.conll`; the index says where each compound stands."""
    files: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.glob("[!.]*.[cC][oO][nN][lL][lL]")):
        name = re.fullmatch(r"(\w[\w -]*)[_.-](\w+)", path.stem.lower())
        if not name or name[2] not in SPLIT_NAMES or name[1] in ("left", "right", "split", "id"):
            raise InputError(f"{path}: expected a name like LABELSET_train.conll, or dev or test.")
        files.setdefault(name[1], {})[SPLIT_NAMES[name[2]]] = path
    if not files:
        raise InputError(f"{folder} holds no files named like LABELSET_train.conll.")
    return _join_label_sets(files, word_form)


def _tratz_labels(grain: str, kind: str) -> pd.DataFrame:
    ending = f"/tratz_{grain}_grained_{kind}/{{}}.tsv".format
    rows = [
        (left, right, split, label)
        for split in SPLITS
        for line in _fetch(ending(split.replace("dev", "val"))).read_text("utf-8").splitlines()
        for left, right, label in [line.split("\t")]
    ]
    return pd.DataFrame(rows, columns=["left", "right", "split", grain])


def _tratz(grain: str, kind: str) -> pd.DataFrame:
    """The fine and coarse splits were drawn apart, so coarse labels join without their split."""
    compounds = _tratz_labels(grain, kind)
    if grain == "coarse":
        return compounds
    coarse = _tratz_labels("coarse", "random").drop(columns="split")
    return compounds.merge(coarse, on=["left", "right"], how="left", validate="many_to_one")


def read_compounds(name_or_path: str | Path, word_form: str) -> pd.DataFrame:
    """As they stand in the data set or file, which may have no `split`."""
    if word_form not in ("form", "lemma"):
        raise InputError(f"word_form must be form or lemma, not {word_form!r}")
    if name_or_path == "fares2016":
        stems = {"nombank": "nombank", "pcedt": "functor"}
        files = {t: {s: _fetch(f"/{stem}_{s}.conll") for s in SPLITS} for t, stem in stems.items()}
        return _join_label_sets(files, word_form).reset_index(drop=True)
    path = Path(name_or_path).expanduser()
    if name_or_path in SAMPLE_FILES:
        path = SAMPLES / SAMPLE_FILES[str(name_or_path)]
    if name_or_path not in TRATZ and not (str(name_or_path) and split_sheet(path)[0].exists()):
        raise InputError(f"No file or data set {str(name_or_path)!r}. Known: {', '.join(NAMES)}.")
    if word_form == "lemma" and (name_or_path in NAMES or not path.is_dir()):
        raise InputError(f"{name_or_path} has no lemmas; only data in the CoNLL layout does.")
    if name_or_path in TRATZ:
        return _tratz(*TRATZ[str(name_or_path)])

    compounds = _read_conll_folder(path, word_form) if path.is_dir() else read_table(path)
    check_rows(compounds, path)
    return compounds.reset_index(drop=True)


def with_a_split(
    compounds: pd.DataFrame, name: str | Path, split_by: str, seed: int
) -> pd.DataFrame:
    if "split" not in compounds:
        compounds = compounds.assign(split=make_split(compounds, split_by, seed))
    elif split_by != "random":
        raise InputError(
            f"{name} has a split of its own, so split_by={split_by!r} would change nothing. Leave "
            "one of them out."
        )
    if name not in NAMES:
        check_test_labels(compounds, Path(name))
    return compounds.filter(["left", "right", "split", *task_names(compounds), "id"])


def load_compounds(
    name_or_path: str | Path, *, word_form: str = "form", split_by: str = "random", seed: int = 0
) -> pd.DataFrame:
    """A row per compound: `left`, `right`, `split`, a column per label set, and any `id`.

    `word_form` is "form" or "lemma". A file without a split gets a seeded one, "random" or
    "lexical" as `split_by` says.
    """
    return with_a_split(read_compounds(name_or_path, word_form), name_or_path, split_by, seed)


def glossary(task: str) -> pd.DataFrame:
    """The `meaning` of each relation, and an `example`. Empty for a label set of the user's own."""
    table = pd.read_csv(SAMPLES.with_name("glossary.tsv"), sep="\t", na_filter=False, quoting=3)
    return table[table.task == task].set_index("relation")[["meaning", "example"]]
