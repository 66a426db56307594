"""The members of `fast` and `best`, a kernel and a fine-tuned encoder, and how they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from compound_lib.compounds.training.calibration import calibrate, joint_probabilities, rarity
from compound_lib.compounds.training.kernel import fit_kernel, kernel_scores
from compound_lib.encoders.encoder import INNER, Encoder, Window
from compound_lib.encoders.fine_tuning import Tuned
from compound_lib.encoders.hub import BERT, encoder_name
from compound_lib.files.archives import Arrays, with_prefix
from compound_lib.jobs.job import Job

ENSEMBLES = "fast", "best"
Pairs = list[tuple[str, str]]
TUNING_EPOCHS = 4
BATCH_SIZE = 32


def choose_encoder(encoder: str | None, vectors: str) -> str:
    """BERT, which is English, unless the vectors already name another encoder."""
    return encoder_name(encoder or (vectors if vectors.startswith("hf:") else BERT))


def pair_windows(encoder: Encoder, pairs: Pairs) -> list[Window]:
    """Each compound as the encoder reads it: both words together, cut into pieces."""
    pairs = [(normalize("NFC", left), normalize("NFC", right)) for left, right in pairs]
    texts = encoder.tokenizer.encode_batch([" ".join(pair) for pair in pairs])
    windows = []
    for number, (text, (left, _)) in enumerate(zip(texts, pairs, strict=True)):
        pieces = np.flatnonzero(np.equal(text.special_tokens_mask, 0))
        n_left = sum(text.offsets[piece][1] <= len(left) + 1 for piece in pieces)
        start = pieces[0] if len(pieces) else 0
        windows.append(Window(text.ids, 2 * number, start + np.array([0, n_left, len(pieces)])))
    return windows


def kernel_features(encoder: Encoder | None, pairs: Pairs, vectors: np.ndarray) -> list[np.ndarray]:
    """`vectors`, and each word in the inner layers of an encoder that reads the pair."""
    if not encoder:
        return [vectors]
    windows = pair_windows(encoder, pairs)
    blocks = np.empty(0, "float16")
    for row, output in encoder.read([window.ids for window in windows], INNER):
        if not blocks.size:
            blocks = np.empty((len(INNER), len(pairs), 2, output.shape[-1]), "float16")
        blocks[:, row] = windows[row].shares() @ output
    return [vectors, *blocks]


def train_kernel(given: "Ensembles", in_context: bool) -> Arrays:
    blocks = kernel_features(given.encoder if in_context else None, given.pairs, given.vectors)
    model = fit_kernel(blocks, given.labels, given.weights, given.n_train, given.n_labels)
    result = {"scores": kernel_scores(model, [block[given.n_train :] for block in blocks])}
    return result | with_prefix("kernel", model) if given.keep_weights else result


def fine_tune(given: "Ensembles", seed: int) -> Arrays:
    tuned = Tuned(given.encoder, given.n_labels, seed, words=2)
    windows = pair_windows(given.encoder, given.pairs[: given.n_train])
    lengths = np.array([len(window.ids) for window in windows])
    rng = np.random.default_rng(seed)
    usable = np.flatnonzero((given.labels >= 0).any(axis=1))

    def batches() -> list[list[int]]:
        """The compounds of a batch are equally long, so it needs no padding."""
        rows = rng.permutation(usable)
        found = []
        for length in np.unique(lengths[rows]):
            equal = rows[lengths[rows] == length].tolist()
            found += [equal[at : at + BATCH_SIZE] for at in range(0, len(equal), BATCH_SIZE)]
        return [found[at] for at in rng.permutation(len(found))]

    schedule = [batches() for _ in range(given.epochs)]
    result = tuned.fit(windows, given.labels, given.weights / BATCH_SIZE, schedule, given.verbose)
    result["scores"] = tuned.scores(pair_windows(given.encoder, given.pairs[given.n_train :]))
    return result | with_prefix("tuned", tuned.export()) if given.keep_weights else result


def join_members(
    members: list[Arrays],
    columns: list[slice],
    dev_labels: np.ndarray,
    dev_weights: np.ndarray,
    lift: np.ndarray | None,
) -> Arrays:
    scores = [member["scores"][:, own] for member, own in zip(members, columns, strict=True)]
    weights, offset = calibrate(scores, dev_labels, dev_weights, lift)
    probabilities = joint_probabilities(scores, weights, offset)
    return {
        **{name: members[-1][name] for name in ("history", "best_epoch") if name in members[-1]},
        "predicted": probabilities.argmax(axis=1),
        "confidence": probabilities.max(axis=1),
        "weights": weights,
        "offset": offset,
        "seconds": np.sum([member["seconds"] for member in members]),
    }


@dataclass(frozen=True)
class Member:
    """A job that returns `scores`, with the labels of these tasks side by side."""

    job: Job
    tasks: list[int]


@dataclass(frozen=True)
class Ensembles:
    """Makes jobs that learn from the first `n_train` pairs, and predict the others.

    `labels` has a column per task, with -1 where there is none. The labels after the first
    `n_train` make every choice, so a test compound must have -1.
    """

    encoder: Encoder
    pairs: Pairs
    vectors: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    n_labels: list[int]
    n_train: int
    epochs: int = TUNING_EPOCHS
    keep_weights: bool = False
    verbose: bool = False

    def kernel(self, in_context: bool = True) -> Member:
        job = Job(train_kernel, given=self, in_context=in_context)
        return Member(job.of_size(self.n_train), list(range(len(self.n_labels))))

    def tuned(self, seed: int, only_task: int | None = None) -> Member:
        tasks = list(range(len(self.n_labels))) if only_task is None else [only_task]
        labels = self.labels[: self.n_train, tasks]  # without dev's, so that variants share the run
        n_labels = [self.n_labels[task] for task in tasks]
        job = Job(fine_tune, given=replace(self, labels=labels, n_labels=n_labels), seed=seed)
        return Member(job.of_size(10 * self.epochs * self.n_train), tasks)

    def members_of(self, model: str, seed: int) -> list[Member]:
        return [self.kernel(), self.tuned(seed)] if model == "best" else [self.kernel()]

    def join(self, members: Sequence[Member], task: int, lift_rare: bool = False) -> Job:
        """The job that adds the members' scores for one task, calibrates them and predicts."""
        size = self.n_labels[task]
        columns = []
        for member in members:
            start = sum(self.n_labels[other] for other in member.tasks if other < task)
            columns.append(slice(start, start + size))
        train_labels, dev_labels = np.split(self.labels[:, task], [self.n_train])
        train_weights, dev_weights = np.split(self.weights, [self.n_train])
        return Job(
            join_members,
            members=[member.job for member in members],
            columns=columns,
            dev_labels=dev_labels,
            dev_weights=dev_weights,
            lift=rarity(train_labels, size, train_weights) if lift_rare else None,
        )
