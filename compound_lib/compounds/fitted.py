"""A trained classifier as plain arrays and a description: it predicts, explains and is saved."""

import html
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics.pairwise import cosine_similarity

from compound_lib.compounds.builders import MODELS
from compound_lib.compounds.columns import check_known, label_ids_in
from compound_lib.compounds.data import glossary
from compound_lib.compounds.training.calibration import joint_probabilities
from compound_lib.compounds.training.ensemble import ENSEMBLES, Pairs, kernel_features, pair_windows
from compound_lib.compounds.training.kernel import kernel_scores
from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.fine_tuning import Tuned
from compound_lib.encoders.lookup import probes, same_vectors
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, load_model, save_model, under_prefix

Answers = dict[str, pd.DataFrame]
KIND = "compound classifier"
FORMAT = 5
NAMES = *ENSEMBLES, *MODELS
BATCH = 10_000  # compounds at a time, which bounds the memory that predicting needs


@dataclass(frozen=True)
class FittedClassifier:
    """docs/models.md lists the arrays. `parameters` are the classifier's, kept for `load`."""

    name: str
    vectors: str
    encoder: str
    tasks: list[str]
    classes: list[list[Any]]
    one_column: bool
    parameters: dict[str, Any]
    words: list[str] = field(default_factory=list)
    arrays: Arrays = field(default_factory=dict, repr=False)
    bits: int = 32  # in which the kernel's encoder reads. Formats 1 and 2 name none
    heeds_padding: bool = False  # see Encoder. Formats 1 to 3 did not

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"model must be one of {', '.join(NAMES)}, not {self.name!r}")

    @property
    def reader(self) -> Encoder:
        return Encoder.of(self.encoder, self.bits, self.heeds_padding)

    @cached_property
    def _tuned(self) -> Tuned:
        tuned = Tuned(self.reader, [len(classes) for classes in self.classes], words=2)
        tuned.load(under_prefix("tuned", self.arrays))
        return tuned

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # for joblib: without Keras

    def word_vectors(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Each word's vector, and its place in `words`: -1 if it had to be looked up afresh."""
        flat = np.array(pairs, object).ravel()
        ids = pd.Index(self.words).get_indexer(flat)
        vectors = self.arrays["vectors"][ids]
        if (ids < 0).any():
            codes, new = pd.factorize(flat[ids < 0])
            known = probes(self.words, self.arrays["vectors"])
            found = same_vectors(self.vectors, list(new), *known)
            found.warn_of_unknown(self.vectors)
            vectors[ids < 0] = found.matrix[codes]
        return vectors.reshape(len(pairs), 2, -1), ids.reshape(-1, 2)

    def _network_scores(self, task: int, vectors: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """A new word keeps its pretrained vector, as any word does that training never meets."""
        weights = [self.arrays[f"network/{task}/{at}"] for at in range(5)]
        embedding, hidden_kernel, hidden_bias, output_kernel, output_bias = weights
        pair = np.where(ids[..., None] >= 0, embedding[ids], vectors).reshape(len(ids), -1)
        hidden = pair @ hidden_kernel + hidden_bias
        hidden = hidden.clip(0) if self.parameters.get("activation") == "relu" else expit(hidden)
        return hidden @ output_kernel + output_bias

    def member_scores(self, pairs: Pairs) -> list[list[np.ndarray]]:
        """Per task, the logits of each model in the ensemble."""
        vectors, ids = self.word_vectors(pairs)
        if self.name in MODELS:
            return [[self._network_scores(task, vectors, ids)] for task in range(len(self.tasks))]
        encoder = self.reader
        features = kernel_features(encoder, pairs, vectors)
        members = [kernel_scores(under_prefix("kernel", self.arrays), features)]
        if self.name == "best":
            members.append(self._tuned.scores(pair_windows(encoder, pairs)))
        cuts = np.cumsum([len(classes) for classes in self.classes])[:-1]
        return [list(task) for task in np.split(np.array(members), cuts, axis=2)]

    def probabilities(self, pairs: Pairs) -> list[np.ndarray]:
        """Per task, a row per compound and a column per class."""
        results = [np.empty((len(pairs), len(classes))) for classes in self.classes]
        for start in range(0, len(pairs), BATCH):
            for task, members in enumerate(self.member_scores(pairs[start : start + BATCH])):
                calibration = self.arrays[f"weights/{task}"], self.arrays[f"offset/{task}"]
                results[task][start : start + BATCH] = joint_probabilities(members, *calibration)
        return results

    def answers(self, words: pd.DataFrame, gold: pd.DataFrame, where: str = "") -> Answers:
        """For each task, whether the answer to each `gold` label is `right`, and how `sure` it is.

        `where` names labels from outside, which are checked against the model's own.
        """
        found = self.probabilities(list(zip(words.left, words.right, strict=True)))
        answers = {}
        for task, classes, p in zip(self.tasks, self.classes, found, strict=True):
            if task in gold and gold[task].count():
                if where:
                    check_known(classes, gold[task], where)
                ids = label_ids_in(classes, gold[task])
                rows = pd.DataFrame({"right": ids == p.argmax(axis=1), "sure": p.max(axis=1)})
                answers[task] = rows[~np.isnan(ids)]
        return answers

    def save(self, path: Path) -> None:
        save_model(path, KIND, FORMAT, self.__getstate__(), self.arrays)

    @classmethod
    def load(cls, path: Path) -> "FittedClassifier":
        return load_model(path, KIND, FORMAT, lambda format, **about: cls(**about))


def ranked(model: FittedClassifier, words: pd.DataFrame, top: int) -> pd.DataFrame:
    """The `top` relations of each compound and task, in order. Any `id` comes last."""
    words = words.reset_index(drop=True)
    tables = []
    pairs = list(zip(words.left, words.right, strict=True))
    for task, classes, p in zip(
        model.tasks, model.classes, model.probabilities(pairs), strict=True
    ):
        for rank, best in enumerate(np.argsort(-p, axis=1, kind="stable").T[:top], 1):
            relation = np.array(classes, object)[best]
            probability = p[words.index, best]
            tables.append(
                words.assign(task=task, rank=rank, relation=relation, probability=probability)
            )
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    return table[sorted(table, key=lambda column: column == "id")]


@dataclass(frozen=True, repr=False)
class Explanation:
    compound: str
    relations: pd.DataFrame
    neighbours: pd.DataFrame

    def __repr__(self) -> str:
        return f"{self.compound}\n{self.relations.to_string()}\n\n{self.neighbours.to_string()}"

    def _repr_html_(self) -> str:
        style: dict[str, Any] = {"border": 0, "na_rep": "–", "float_format": "{:.2f}".format}
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>The likeliest relations of '
            f"<strong>{html.escape(self.compound)}</strong>:</p>{self.relations.to_html(**style)}"
            "<p>The training compounds with the most similar word vectors:</p>"
            f"{self.neighbours.to_html(**style)}</div>"
        )


def explain(
    model: FittedClassifier, pair: tuple[str, str], top: int, neighbours: int
) -> Explanation:
    asked = pd.DataFrame([pair], columns=["left", "right"])
    relations = ranked(model, asked, top).set_index(["task", "rank"])[["relation", "probability"]]
    meanings = [
        glossary(task).meaning.get(str(relation), "")
        for (task, _), relation in relations.relation.items()
    ]
    if any(meanings):
        relations["meaning"] = meanings

    vectors = model.word_vectors([pair])[0][0]
    examples = model.arrays["examples"]
    left, right = cosine_similarity(vectors, model.arrays["vectors"])
    similarity = (left[examples[:, 0]] + right[examples[:, 1]]) / 2
    nearest = np.argsort(-similarity, kind="stable")[:neighbours]
    names = [" ".join(model.words[word] for word in examples[row]) for row in nearest]
    table = pd.DataFrame({"similarity": similarity[nearest]}, pd.Index(names, name="compound"))
    labels = model.arrays["labels"][nearest].T
    for task, classes, ids in zip(model.tasks, model.classes, labels, strict=True):
        table[task] = np.array([*classes, None], object)[ids]
    return Explanation(" ".join(pair), relations, table)
