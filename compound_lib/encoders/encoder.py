"""A pretrained Hugging Face encoder: it reads texts alone, or words in their sentences."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Parallel, cpu_count, delayed
from safetensors import SafetensorError
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer
from tqdm import tqdm

from compound_lib.encoders.backbone import keras_reader
from compound_lib.encoders.bert import IN_ONNX, Bert, checked_config, first_position
from compound_lib.encoders.hub import PINS, XLM_R, exact_name, hub_file, optional_file
from compound_lib.encoders.vector_files import Found
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs import backend
from compound_lib.jobs.cache import cached
from compound_lib.jobs.files_read import stamp
from compound_lib.memory import release_memory

NO_ENCODER = "none"
MOST_PIECES = 64  # of a text that is read alone
WORD_PIECES = 16  # of a longer word in a sentence, half as many are read at each end
WINDOW = 254  # pieces that are read together
MARGIN = 48  # pieces at each end of a window, which only give context
BATCH = 256  # pieces
MOST_THREADS = 16  # batches at a time
INNER = 1, 2  # the layers so many thirds up: on dev they beat the last one
POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda pieces: pieces.mean(axis=0),
    "max": lambda pieces: pieces.max(axis=0),
    "cls": lambda pieces: pieces[0].copy(),
    "lasttoken": lambda pieces: pieces[-1].copy(),
}
# How much of a sentence-transformers model is applied to a text's pieces. Saved models of format 2
# stopped at its pooling, and those of format 1 took the mean.
READINGS = "pooled", "whole", "mean"
Sentences = Sequence[Sequence[str]]


def equal_lengths(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of row numbers that need no padding, which could change a vector's rounding."""
    for length, group in groupby(np.argsort(lengths, kind="stable").tolist(), lengths.__getitem__):
        rows = list(group)
        size = max(1, BATCH // length)
        yield from (rows[at : at + size] for at in range(0, len(rows), size))


@dataclass(frozen=True)
class Window:
    """Piece ids to read together, and where in them stand the words from number `first` on."""

    ids: list[int]
    first: int
    bounds: np.ndarray

    @property
    def words(self) -> slice:
        return slice(self.first, self.first + len(self.bounds) - 1)

    def shares(self) -> np.ndarray:
        """Words × pieces: each piece's share in each word, which is the mean of its pieces."""
        places = np.arange(len(self.ids))
        inside = (places >= self.bounds[:-1, None]) & (places < self.bounds[1:, None])
        return (inside / inside.sum(axis=1, keepdims=True).clip(1)).astype("float32")


def _spans(ends: np.ndarray, window: int) -> Iterator[tuple[int, int, int, int]]:
    """The first word read, the first kept, and the ends of both. `ends` counts pieces, from 0."""
    margin = MARGIN * window // WINDOW
    n_words = len(ends) - 1
    kept = 0
    while kept < n_words:
        start = int(np.searchsorted(ends, ends[kept] - margin))
        stop = int(np.searchsorted(ends, ends[start] + window, "right")) - 1
        until = stop if stop == n_words else int(np.searchsorted(ends, ends[stop] - margin))
        yield start, kept, until, stop
        kept = until


def _threads(blas: ThreadpoolController) -> int:
    """As many as NumPy may use. Apple's library does not say, so there it is one for each core."""
    allowed = [library["num_threads"] for library in blas.info()]
    if allowed:
        return max(allowed)
    limit = os.environ.get("OMP_NUM_THREADS", "")  # workers set it
    return max(1, int(limit)) if limit.isdecimal() else cpu_count()


def _usual_bits(name: str) -> int:
    """8, unless Keras reads in 32: on a GPU, or for a family that we cannot quantise."""
    if backend.has_gpu():
        return 32
    if name.partition("@")[0] in PINS or not optional_file(name, "config.json"):
        return 8
    return 8 if Encoder(name).config["model_type"] in IN_ONNX else 32


@dataclass(frozen=True)
class Encoder:
    """`content` tells a folder from what it held before. A name on the hub has its commit.

    Words in their context are read in so many `bits`: 32, or 8, which a GPU never computes.
    Without `heeds_padding`, a RoBERTa's padding id is taken to be 1, as an older model needs.
    """

    name: str
    content: tuple[object, ...] = ()
    bits: int = 8
    heeds_padding: bool = True

    @classmethod
    def of(cls, name: str, bits: int | None = None, heeds_padding: bool = True) -> Self:
        exact = exact_name(name)
        return cls(exact, tuple(stamp(Path(exact))), bits or _usual_bits(exact), heeds_padding)

    def _settings(self, path: Path | None) -> Any:
        try:
            return json.loads(path.read_bytes()) if path else {}
        except json.JSONDecodeError as error:
            raise InputError(f"The {path and path.name} of {self.name!r} is damaged.") from error

    @property
    def config(self) -> dict[str, Any]:
        config = checked_config(self.name, self._settings(hub_file(self.name, "config.json")))
        return config if self.heeds_padding else config | {"pad_token_id": 1}

    @property
    def longest(self) -> int:
        """The most pieces that it can read at once, with the marks at the two ends."""
        config = self.config
        return config["max_position_embeddings"] - first_position(config)

    @property
    def tokenizer(self) -> Tokenizer:
        return _tokenizer(self)

    def read(
        self, rows: Sequence[Sequence[int]], thirds: tuple[int, ...] = ()
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each row's number, and layers × pieces × width: the output, or layers `thirds` up."""
        read = _reader(self, thirds)
        lengths = [len(row) for row in rows]
        style = {"desc": "Encoding", "unit": "piece", "unit_scale": True, "ncols": 70}
        style["position"] = 0  # below the bar of training, a notebook would show each update
        blas = ThreadpoolController().select(user_api="blas")
        threads = min(MOST_THREADS, _threads(blas))
        with (
            tqdm(total=sum(lengths), delay=5, file=progress_stream(), **style) as bar,
            blas.limit(limits=1),  # a batch for each core: all of the work is then in parallel
            Parallel(threads, prefer="threads", batch_size=1, return_as="generator") as parallel,
        ):
            work = delayed(lambda batch: (batch, read(np.array([rows[row] for row in batch]))))
            for batch, outputs in parallel(map(work, equal_lengths(lengths))):
                yield from zip(batch, outputs.swapaxes(0, 1), strict=True)
                bar.update(sum(lengths[row] for row in batch))

    @staticmethod
    def unload() -> None:
        _reader.cache_clear()
        _tokenizer.cache_clear()
        release_memory()

    def _asked(self, name: str) -> Any:
        """A sentence-transformers settings file. The models that we pin are always mean-pooled."""
        pinned = self.name.partition("@")[0] in PINS
        return self._settings(None if pinned else optional_file(self.name, name))

    def _pooling(self, reading: str) -> Callable[[np.ndarray], np.ndarray]:
        """What makes one vector of a text's pieces, for one of the `READINGS`."""
        asked = {} if reading == "mean" else self._asked("1_Pooling/config.json")
        modes = [key[13:] for key, on in asked.items() if key.startswith("pooling_mode_") and on]
        mode = str(asked.get("pooling_mode") or "+".join(modes) or "mean")
        mode = re.sub("_tokens?$", "", mode)
        if mode not in POOLINGS:
            raise InputError(f"{self.name!r} pools by {mode}; we know {', '.join(POOLINGS)}.")
        modules = self._asked("modules.json") if reading == "whole" else []
        steps = {module["type"].rpartition(".")[2] for module in modules}
        if unknown := sorted(steps - {"Transformer", "Pooling", "Normalize"}):
            raise InputError(
                f"{self.name!r} ends in a step that we cannot compute: {unknown[0]}. "
                "Choose another encoder."
            )
        pool = POOLINGS[mode]
        if "Normalize" in steps:
            return lambda pieces: pool(pieces) / np.linalg.norm(pool(pieces))
        return pool

    def alone(self, texts: set[str], reading: str = "whole") -> Found:
        """Each text's pieces, pooled, in 32 bits. The unknown vector is that of the empty text."""
        listed = ["", *sorted(texts)]
        pool = self._pooling(reading)
        composed = [unicodedata.normalize("NFC", text) for text in listed]
        rows = [encoding.ids for encoding in self.tokenizer.encode_batch(composed)]
        vectors = {row: pool(output[0]) for row, output in replace(self, bits=32).read(rows)}
        blank = {*rows[0], *map(self.tokenizer.token_to_id, ("[UNK]", "<unk>"))}
        return {listed[row]: vectors[row] for row in vectors if set(rows[row]) - blank}, vectors[0]

    def whole_sentences(self, texts: Sequence[str]) -> np.ndarray:
        """A row per text. Cached."""
        return cached(_whole_sentences, self, list(texts))["matrix"]

    def piece_starts(self, texts: list[str]) -> list[list[int]]:
        """For each text, the characters at which its pieces start."""
        encodings = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return [sorted({start for start, _ in encoding.offsets}) for encoding in encodings]

    def windows(self, sentences: Sentences) -> list[Window]:
        """Every word stands in one. A long sentence is read in several, which overlap."""
        marks = self.tokenizer.encode("").ids
        words = list({*chain.from_iterable(sentences)})
        if len(marks) != 2:
            raise InputError(f"{self.name!r} is no encoder like BERT: it marks no start and end.")
        spaced = [" " + unicodedata.normalize("NFC", word) for word in words]  # as in running text
        window = min(WINDOW, self.longest - len(marks))
        half = max(1, min(WORD_PIECES, window // 3) // 2)
        pieces = {}
        for word, cut in zip(words, self.tokenizer.encode_batch(spaced), strict=True):
            ids = cut.ids[1:-1] or marks[1:]
            pieces[word] = ids if len(ids) <= 2 * half else ids[:half] + ids[-half:]
        windows = []
        before = 0
        for sentence in sentences:
            ends = np.cumsum([0, *(len(pieces[word]) for word in sentence)])
            for start, kept, until, stop in _spans(ends, window):
                ids = [marks[0], *(id for w in sentence[start:stop] for id in pieces[w]), marks[1]]
                windows.append(Window(ids, before + kept, ends[kept : until + 1] - ends[start] + 1))
            before += len(sentence)
        return windows

    def in_context(self, sentences: Sentences, thirds: tuple[int, ...] = INNER) -> np.ndarray:
        """Words × layers × width: each word as the mean of its pieces, in its sentence."""
        windows = self.windows(sentences)
        matrix = np.empty((0, len(thirds), 0), "float16")
        for row, output in self.read([window.ids for window in windows], thirds):
            if not matrix.size:
                matrix = np.empty((windows[-1].words.stop, *output.shape[::2]), "float16")
            bounds = windows[row].bounds
            sums = np.add.reduceat(output[:, : bounds[-1]], bounds[:-1], axis=1)
            matrix[windows[row].words] = (sums / np.diff(bounds)[:, None]).swapaxes(0, 1)
        return matrix


class NoEncoder(Encoder):
    """For a tagger that reads only spelling, raw text and lists. It needs no file."""

    config: Any = None

    def piece_starts(self, texts: list[str]) -> list[list[int]]:
        return [[] for _ in texts]

    def in_context(self, sentences: Sentences, thirds: tuple[int, ...] = INNER) -> np.ndarray:
        return np.zeros((sum(map(len, sentences)), len(thirds), 1), "float16")


def encoder_of_tagger(name: object, bits: int | None = None, heeds_padding: bool = True) -> Encoder:
    """By default XLM-R."""
    if name == NO_ENCODER:
        return NoEncoder(NO_ENCODER)
    return Encoder.of(str(name or XLM_R), bits, heeds_padding)


def progress_stream() -> Any:
    """A notebook shows stderr as a warning, and a command's stdout holds its result."""
    return sys.stdout if "ipykernel" in type(sys.stdout).__module__ else sys.stderr


def _whole_sentences(encoder: Encoder, texts: list[str]) -> Arrays:
    known, empty = encoder.alone(set(texts))
    return {"matrix": np.array([known.get(text, empty) for text in texts])}


@lru_cache(2)
def _tokenizer(encoder: Encoder) -> Tokenizer:
    path = hub_file(encoder.name, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises no narrower kind
        raise InputError(f"Cannot read the tokenizer of {encoder.name!r}: {error}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(MOST_PIECES, encoder.longest))
    return tokenizer


def depths(layers: int, thirds: Sequence[int]) -> list[int]:
    return [max(1, layers * third // 3) for third in thirds]


@lru_cache(2)
def _reader(encoder: Encoder, thirds: tuple[int, ...]) -> Callable[[np.ndarray], np.ndarray]:
    config = encoder.config
    wanted = depths(config["num_hidden_layers"], thirds or [3])
    if config["model_type"] in IN_ONNX and (encoder.bits == 8 or not backend.has_gpu()):
        path = hub_file(encoder.name, "model.safetensors")
        try:
            return Bert(config, path, wanted, encoder.bits)
        except (SafetensorError, KeyError) as error:
            raise InputError(f"Cannot load {encoder.name!r}: {error}") from error
    return keras_reader(encoder.name, config, wanted if thirds else [])
