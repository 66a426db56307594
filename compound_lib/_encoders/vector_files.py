"""Files of word vectors: GloVe, word2vec, fastText and spaCy. Only wanted words stay in memory."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from compound_lib._encoders.hub import hub_file
from compound_lib._errors import InputError

Found = tuple[dict[str, np.ndarray], np.ndarray]  # the words found, and the unknown vector
Rows = Iterator[tuple[int, bytes, bytes]]  # position, word, unparsed values
RAREST = 1000  # without <unk>, the unknown vector is the mean of this many last rows
LONGEST_LINE = 2**20
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
OTHERS = {  # by how they begin
    rb"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it",
    rb"7z\xbc\xaf": "a 7z archive. Unpack it",
    rb"Rar!\x1a": "a rar archive. Unpack it",
    rb"\x04\x22\x4d\x18": "packed with lz4. Unpack it",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
    rb"\xba\x16\x4f\x2f": "a fastText model. Give its .vec file",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save it in word2vec's format",
}
MORE_OF_KEY = re.compile(rb"[^\0- ]{0,100} ")


def _member(archive: zipfile.ZipFile, member: str | None) -> str:
    names = [
        name
        for name in archive.namelist()
        if name.lower().endswith((".txt", ".vec", ".bin"))
        and not Path(name).name.lower().startswith((".", "readme", "licen"))
    ]
    chosen = [name for name in names if Path(name).name == (member or "model.txt")]
    if chosen or (len(names) == 1 and not member):
        return (chosen or names)[0]
    raise ValueError(f"name the vectors in it as FILE.zip/NAME; it holds {names or 'none'}")


def _open(path: Path, member: str | None, stack: ExitStack) -> io.BufferedReader:
    file: Any = stack.enter_context(path.open("rb"))
    if file.peek().startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(file))
        file = archive.open(_member(archive, member))
    elif member:
        raise ValueError(f"it is no zip file, so it has no {member}")
    elif unpack := PACKED.get(next(filter(_first_bytes(file).startswith, PACKED), b"")):
        file = unpack(file)
    reader = stack.enter_context(io.BufferedReader(file, LONGEST_LINE))
    for start, kind in OTHERS.items():
        if re.match(start, reader.peek()):
            raise ValueError(f"it is {kind}.")
    return reader


def _first_bytes(file: io.BufferedReader) -> bytes:
    return re.sub(rb"^BZh[1-9]1AY", b"BZh9", file.peek()[:10])


def _text_rows(lines: Iterator[bytes], start: int, size: int | None) -> Rows:
    for number, line in enumerate(lines, start):
        if not (line := line.replace(b"\t", b" ").rstrip(b" \r\n")):
            continue
        size = size or len(list(takewhile(NUMBER.fullmatch, line.split(b" ")[:0:-1])))
        if not size:
            raise ValueError(f"line {number} is not a word and its numbers, in UTF-8, with spaces")
        extra = line.count(b" ") - size  # some words hold spaces: `. . .`
        *word, values = line.split(b" ", max(extra, 0) + 1)
        if extra < 0 or (extra and b"." in word[-1] and NUMBER.fullmatch(word[-1])):
            raise ValueError(
                f"line {number} has {size + extra} values, not {size}. Was the file cut short?"
            )
        yield number, b" ".join(word), values


def _is_vector(values: bytes) -> bool:
    """Text, or numbers read from the wrong byte on, give values that no training would."""
    sizes = np.abs(np.frombuffer(values, "<f4"))
    return bool(((sizes == 0) | (sizes > 1e-18) & (sizes < 1e5)).all())


def _binary_rows(file: io.BufferedReader, size: int) -> Rows:
    """A space ends a key, but a key may hold spaces too."""
    number, ends = 0, False
    while word := b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip(b"\n") or file.peek():
        number += 1
        values = file.read(4 * size)
        while len(values) == 4 * size and (more := MORE_OF_KEY.match(values)):
            if _is_vector(values) and (not ends or file.peek(1)[:1] in b"\n"):
                break
            word, values = word + b" " + more[0][:-1], values[more.end() :] + file.read(more.end())
        if len(values) < 4 * size:
            raise ValueError(f"it ends inside vector {number}. Was the file cut short?")
        if number == 1:
            ends = file.peek(1)[:1] == b"\n"
        elif ends and file.read(1) not in b"\n":
            raise ValueError(f"vector {number} does not end where it should. Is its key damaged?")
        yield number, word, values


def _rows(file: io.BufferedReader) -> tuple[Rows, bool, int | None]:
    """The rows, whether they are binary, and how many the header promises."""
    first = file.readline(LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    if b"\r" in first.rstrip():
        raise ValueError("its lines end in a bare carriage return; save it with LF or CRLF")
    lines = iter(partial(file.readline, LONGEST_LINE), b"")
    header = re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)
    promised, size = map(int, header.groups()) if header else (None, 0)
    if header and not 0 < size < LONGEST_LINE // 4:
        raise ValueError(f"its first line gives vectors a size of {size}")
    start = (
        file.peek().lstrip().split(None, 1)[-1][: 4 * size + 100] if file.peek().strip() else b""
    )
    text = re.match(rb"[ -~\s]{%d}" % max(0, 2 * size - 1), start.ljust(2 * size))
    if header and (not text or re.search(rb"[\0-\x08]", start)):
        numbers = re.match(rb"[^\0-\x08\n]* (%s)\s*(\n|$)" % NUMBER.pattern, file.peek().lstrip())
        if not numbers:
            return _binary_rows(file, size), True, promised
    rows = _text_rows(lines, 2, size) if header else _text_rows(chain([first], lines), 1, None)
    return rows, False, promised


def _read(file: io.BufferedReader, wanted: set[bytes]) -> Found:
    rows, binary, promised = _rows(file)

    def parse(number: int, values: bytes) -> np.ndarray:
        if binary or all(map(NUMBER.fullmatch, values.split(b" "))):
            vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), "float32")
            if np.isfinite(vector).all():
                return vector
        raise ValueError(f"{'vector' if binary else 'line'} {number} has a value that is no number")

    known, count = {}, 0
    last: deque[tuple[int, bytes]] = deque(maxlen=RAREST)
    for number, word, values in rows:
        count += 1
        last.append((number, values))
        if word in wanted and word.decode() not in known:
            known[word.decode()] = parse(number, values)
    if not count:
        raise ValueError("it holds no vectors")
    if promised is not None and count < promised:
        raise ValueError(f"it holds {count} of {promised} vectors. Was the file cut short?")
    return known, known["<unk>"] if "<unk>" in known else np.mean([parse(*r) for r in last], axis=0)


def read_vectors(path: Path, words: set[str], member: str | None = None) -> Found:
    try:
        with ExitStack() as stack:
            return _read(_open(path, member, stack), {w.encode() for w in words} | {b"<unk>"})
    except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: the archive is damaged or was cut short ({error}).") from error
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def first_keys(path: Path, member: str | None = None) -> list[str]:
    with ExitStack() as stack:
        rows, _, _ = _rows(_open(path, member, stack))
        return [word.decode(errors="replace") for _, word, _ in islice(rows, 5)]


def read_glove(words: set[str]) -> Found:
    return read_vectors(hub_file("stanfordnlp/glove", "glove.6B.zip"), words, "glove.6B.300d.txt")


def find_spacy_vocab(name: str) -> Path:
    folder = Path(name).expanduser()
    if name.isidentifier() and (package := find_spec(name)) and package.origin:
        folder = Path(package.origin).parent
    for vectors in (*folder.glob("vocab/vectors"), *folder.glob("*/vocab/vectors")):
        return vectors.parent
    raise InputError(
        f"No spaCy pipeline {name!r}. Give its folder, or run `python -m spacy download {name}`."
    )


def read_spacy_vocab(folder: Path, words: set[str]) -> Found:
    """The vectors of a spaCy pipeline, read without importing or running the pipeline."""
    if not find_spec("spacy"):
        raise InputError("spaCy vectors need spaCy: pip install spacy")
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(folder, exclude=["lookups"])
    if not vocab.vectors.size:
        raise InputError(f"{folder.parent} has no word vectors; spaCy's md and lg pipelines do.")
    known = {w: np.array(vocab.get_vector(w)) for w in words | {"<unk>"} if vocab.has_vector(w)}
    return known, known.get("<unk>", np.asarray(vocab.vectors.data[-RAREST:]).mean(axis=0))
