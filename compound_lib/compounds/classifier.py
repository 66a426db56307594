"""Any of the study's models as a scikit-learn estimator."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from compound_lib.compounds.builders import MODELS, Settings
from compound_lib.compounds.columns import (
    as_labels,
    column_name,
    label_ids_in,
    names_words,
    with_words,
)
from compound_lib.compounds.fitted import NAMES, Explanation, FittedClassifier, explain
from compound_lib.compounds.splits import compound_ids
from compound_lib.compounds.training.ensemble import TUNING_EPOCHS, Pairs, choose_encoder
from compound_lib.compounds.training.fitting import fit_model
from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.hub import exact_name
from compound_lib.encoders.lookup import exact_source, is_encoder
from compound_lib.errors import InputError, explained, some_of, warn
from compound_lib.holding_out import places
from compound_lib.jobs.training import seed_from

DEV_SHARE = 0.1
MEAN_WEIGHT = 1, 10  # weights are scaled into this range, or the ridge would be all or nothing


def _as_words(X: Any) -> pd.DataFrame:
    """`left` and `right`, from a table with a file's headings, from strings, or from pairs."""
    if isinstance(X, str):
        raise InputError(f"Give a list of compounds, such as [{X!r}].")
    if isinstance(X, pd.DataFrame) and names_words(map(column_name, X)):
        return with_words(X.reset_index(drop=True), "X")[["left", "right"]]
    items = X.to_numpy() if isinstance(X, pd.DataFrame) else X
    rows = [list(item) if isinstance(item, list | tuple | np.ndarray) else [item] for item in items]
    if not {len(row) for row in rows} <= {1, 2}:
        raise InputError(
            "X needs a compound or its two words in each row, or else columns named `compound`, or "
            "`left` and `right`."
        )
    table = pd.DataFrame(rows, dtype=object).reindex(columns=[0, 1])
    is_pair = np.array([len(row) == 2 for row in rows], bool)
    pairs = with_words(table[is_pair].set_axis(["left", "right"], axis=1), "X")
    texts = with_words(table[~is_pair][[0]].set_axis(["compound"], axis=1), "X")
    return pd.concat([pairs, texts]).sort_index()


def as_pairs(X: Any) -> Pairs:
    return list(_as_words(X).itertuples(index=False, name=None))


def _as_labels(y: Any, n: int) -> pd.DataFrame:
    if isinstance(y, list | tuple):
        y = np.array(y, object)  # else a NaN among words would become one, and 1 become 1.0
    y = pd.DataFrame(y)
    if len(y) != n or not n:
        raise InputError(f"Expected labels for each of {n} compounds, and at least one.")
    usual = ["relation"] if y.shape[1] == 1 else [f"relation_{at + 1}" for at in range(y.shape[1])]
    names = [name if isinstance(name, str) else usual[at] for at, name in enumerate(y)]
    if len(set(names) - {"left", "right", "split"}) < len(names):
        raise InputError("Label columns need distinct names other than left, right and split.")
    return pd.DataFrame({name: as_labels(y.iloc[:, at]) for at, name in enumerate(names)})


def _refuse_labels_as_words(words: pd.DataFrame, labels: pd.DataFrame) -> None:
    """A table whose headings we do not know is read as two words, and one may be the label."""
    for side in "left", "right":
        found = as_labels(words[side])
        for task, own in labels.items():
            if (found == own).sum() > 0.9 * own.count():
                raise InputError(
                    f"The {side} words of X are the labels `{task}`. Name the columns of words "
                    "`compound`, or `left` and `right`."
                )


def _as_weights(sample_weight: Any, n: int) -> np.ndarray:
    weights = np.ones(n) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (n,) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InputError(f"sample_weight needs {n} numbers from 0 up, and not all 0.")
    mean = weights[weights > 0].mean()
    return weights * (np.clip(mean, *MEAN_WEIGHT) / mean)


def _hold_out(rows: pd.DataFrame, tasks: list[int], seed: int) -> pd.DataFrame:
    """Makes a dev split, which never takes a compound's twin or a label's only example."""
    ids = compound_ids(rows)
    first = pd.concat([rows[task].notna() & ~rows[task].duplicated() for task in tasks], axis=1)
    free = ids[~ids.isin(ids[first.any(axis=1)])]
    dev = rows.index.isin(free.index[places(free, seed) < DEV_SHARE])
    if rows[tasks][dev].count().all():
        return rows.assign(split=np.where(dev, "dev", "train"))
    warn("Too few compounds to hold any out, so the probabilities are not calibrated.")
    return pd.concat([rows, rows.assign(split="dev")], ignore_index=True)


class CompoundClassifier(ClassifierMixin, BaseEstimator):
    """Names the relation between the nouns of a compound, in one label set or several.

    `model` is "fast", "best", or one of the paper's: "STL", "TL_E", "TL_H", "TL_EH", "MTL_E",
    "MTL_F". `vectors` is any source of `lookup_vectors`. `encoder` is the Hugging Face model that
    "fast" and "best" read with: BERT, or the one in `vectors="hf:NAME"`. `epochs` is 4 for "best"
    and at most 50 for the paper's networks, unless given. `verbose` shows fine-tuning's progress.
    The other parameters are the notebooks', and only the paper's networks take them.
    """

    def __init__(
        self,
        model: str = "fast",
        *,
        vectors: str | Path = "minilm",
        encoder: str | None = None,
        epochs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
        freeze_embeddings: bool = Settings.freeze_embeddings,
        batch_size: int = Settings.batch_size,
        patience: int = Settings.patience,
        optimizer: str = Settings.optimizer,
        learning_rate: float | None = Settings.learning_rate,
        activation: str = Settings.activation,
        dropout: float = Settings.dropout,
        stop_on: str = Settings.stop_on,
    ) -> None:
        self.model = model
        self.vectors = vectors
        self.encoder = encoder
        self.epochs = epochs
        self.random_state = random_state
        self.verbose = verbose
        self.freeze_embeddings = freeze_embeddings
        self.batch_size = batch_size
        self.patience = patience
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.activation = activation
        self.dropout = dropout
        self.stop_on = stop_on

    def _settings(self) -> Settings:
        """`fast` and `best` have no use for any but `epochs`, and so refuse the others."""
        if self.model not in NAMES:
            raise InputError(f"No model {self.model!r}. Choose from {', '.join(NAMES)}.")
        usual = asdict(Settings(epochs=Settings.epochs if self.model in MODELS else TUNING_EPOCHS))
        given = {name: getattr(self, name) for name in usual}
        changed = [name for name in usual if name != "epochs" and given[name] != usual[name]]
        if changed and self.model not in MODELS:
            raise InputError(
                f"{changed[0]} is for the paper's networks, and {self.model} ignores it."
            )
        if self.epochs is None:
            given["epochs"] = usual["epochs"]
        try:
            return Settings(**given)
        except ValidationError as error:
            raise explained(error, given) from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: Any, y: Any, X_val: Any = None, y_val: Any = None, sample_weight: Any = None
    ) -> Self:
        """`y` is one column of labels or several, in which a cell may be None or NaN.

        Choices and calibration use `X_val` and `y_val`, and a tenth of `X` if a label set has
        no labels there.
        `sample_weight` multiplies each row's part in the loss.
        """
        settings = self._settings()
        seed = seed_from(self.random_state)
        rows = _as_words(X).assign(split="train")
        labels = _as_labels(y, len(rows))
        _refuse_labels_as_words(rows, labels)
        tasks = list(labels)
        numbers = list(range(len(tasks)))  # as column names, since a task may be called `id`
        rows = rows.join(labels.set_axis(numbers, axis=1))
        rows["weight"] = _as_weights(sample_weight, len(rows))
        rows = rows[rows["weight"] > 0]
        dev = rows[:0]
        if X_val is not None or y_val is not None:
            dev = _as_words(X_val).assign(split="dev", weight=1.0)
            dev = dev.join(self._aligned(y_val, len(dev), tasks).set_axis(numbers, axis=1))
        if not all(dev[number].isin(rows[number].dropna()).any() for number in numbers):
            rows = _hold_out(rows, numbers, seed)
        rows = pd.concat([rows[rows.split == "train"], rows[rows.split == "dev"], dev])
        rows = rows.reset_index(drop=True)

        classes = []
        for number, task in enumerate(tasks):
            known = sorted(rows[number][rows.split == "train"].dropna().unique())
            if not known:
                raise InputError(f"`{task}` needs labels in the training data.")
            ids = pd.Series(label_ids_in(known, rows[number]))
            if (ids == -1).any():
                lacking = some_of(rows[number][ids == -1].unique())
                warn(f"These labels of `{task}` are only in dev, and are not learnt: {lacking}.")
            rows[number] = ids.where(ids >= 0)
            classes.append(known)
        vectors = exact_source(str(self.vectors))
        given = str(self.vectors)
        encoder = choose_encoder(self.encoder, given)
        encoder = encoder if self.model in MODELS else exact_name(encoder)
        on_hub = is_encoder(given) and not Path(vectors.removeprefix("hf:")).exists()
        parameters = self.get_params() | {"vectors": given if on_hub else vectors}
        parameters |= asdict(settings) | {"random_state": seed}
        parameters["epochs"] = self.epochs and settings.epochs
        one_column = np.ndim(y) == 1
        blank = FittedClassifier(
            self.model, vectors, encoder, tasks, classes, one_column, parameters
        )
        if self.model not in MODELS:
            blank = replace(blank, bits=Encoder.of(encoder).bits, heeds_padding=True)
        return self._adopt(fit_model(blank, rows, settings, seed, self.verbose))

    @staticmethod
    def _aligned(y: Any, n: int, tasks: list[str]) -> pd.DataFrame:
        labels = _as_labels(y, n)
        if labels.shape[1] != len(tasks):
            raise InputError(f"Expected {len(tasks)} label columns, not {labels.shape[1]}.")
        return labels[tasks] if set(labels) == set(tasks) else labels.set_axis(tasks, axis=1)

    def _adopt(self, model: FittedClassifier) -> Self:
        classes = [pd.Series(names).to_numpy() for names in model.classes]
        self._fitted = model
        self.tasks_ = model.tasks
        self.classes_: Any = classes[0] if model.one_column else classes
        return self

    def predict_proba(self, X: Any) -> Any:
        """A column per entry of `classes_`. For several label sets, a list of such arrays."""
        check_is_fitted(self)
        probabilities = self._fitted.probabilities(as_pairs(X))
        return probabilities[0] if self._fitted.one_column else probabilities

    def predict(self, X: Any) -> np.ndarray:
        """A label per compound. For several label sets, a column for each of `tasks_`."""
        probabilities = self.predict_proba(X)
        if self._fitted.one_column:
            return self.classes_[probabilities.argmax(axis=1)]
        pairs = zip(self.classes_, probabilities, strict=True)
        return np.column_stack([classes[p.argmax(axis=1)] for classes, p in pairs])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the cells of `y` that hold a label, averaged over label sets."""
        check_is_fitted(self)
        words = _as_words(X)
        gold = self._aligned(y, len(words), self.tasks_)
        weights = _as_weights(sample_weight, len(gold))
        answers = self._fitted.answers(words, gold, "y").values()
        return float(
            np.mean([np.average(own.right, weights=weights[own.index]) for own in answers])
        )

    def explain(self, compound: Any, top: int = 3, neighbours: int = 5) -> Explanation:
        """The likeliest `.relations` with their meanings, and the nearest `.neighbours`."""
        check_is_fitted(self)
        return explain(self._fitted, as_pairs([compound])[0], top, neighbours)

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self._fitted.save(Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        model = FittedClassifier.load(Path(path).expanduser())
        return cls(**model.parameters)._adopt(model)
