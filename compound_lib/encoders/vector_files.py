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
from itertools import chain, count, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from compound_lib.encoders.hub import hub_file
from compound_lib.errors import InputError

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
        line = line.replace(b"\t", b" ").rstrip(b" \r\n")
        if not line:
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


def _read_key(file: io.BufferedReader) -> bytes:
    """The bytes up to the next space, without the line break that may end the vector before."""
    key = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        key += byte
    return bytes(key).strip(b"\n")


def _at_line_end(file: io.BufferedReader) -> bool:
    return file.peek(1)[:1] in (b"\n", b"")


def _binary_rows(file: io.BufferedReader, size: int) -> Rows:
    """The rows of word2vec's binary format: a key, a space, and `size` floats of four bytes.

    A key may hold spaces too, as `New York` does. So while the bytes after a space look more like
    text than like a vector, they are moved to the key.
    """
    n_bytes = 4 * size
    has_line_breaks = False  # some programs put one after each vector; the first tells
    for number in count(1):
        key = _read_key(file)
        if not key and not file.peek():
            return
        values = file.read(n_bytes)
        while len(values) == n_bytes:
            more_of_key = MORE_OF_KEY.match(values)
            ends_well = not has_line_breaks or _at_line_end(file)
            if not more_of_key or (ends_well and _is_vector(values)):
                break
            key += b" " + more_of_key[0].removesuffix(b" ")
            values = values[more_of_key.end() :] + file.read(more_of_key.end())
        if len(values) < n_bytes:
            raise ValueError(f"it ends inside vector {number}. Was the file cut short?")
        if number == 1:
            has_line_breaks = file.peek(1)[:1] == b"\n"
        elif has_line_breaks and not _at_line_end(file):
            raise ValueError(f"vector {number} does not end where it should. Is its key damaged?")
        yield number, key, values


def _is_binary(body: bytes, size: int) -> bool:
    """Whether the first row after the header has its values as bytes, and not as text."""
    body = body.lstrip()
    after_key = body.split(None, 1)[-1][: 4 * size + 100] if body else b""
    is_printable = re.match(rb"[ -~\s]{%d}" % (2 * size - 1), after_key.ljust(2 * size))
    if is_printable and not re.search(rb"[\0-\x08]", after_key):
        return False
    ends_in_a_number = re.match(rb"[^\0-\x08\n]* (%s)\s*(\n|$)" % NUMBER.pattern, body)
    return not ends_in_a_number


def _rows(file: io.BufferedReader) -> tuple[Rows, bool, int | None]:
    """The rows, whether they are binary, and how many the header promises."""
    first = file.readline(LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    if b"\r" in first.rstrip():
        raise ValueError("its lines end in a bare carriage return; save it with LF or CRLF")
    lines = iter(partial(file.readline, LONGEST_LINE), b"")
    header = re.fullmatch(rb"\s*(?P<rows>\d+)\s+(?P<size>\d+)\s*", first)
    if not header:
        return _text_rows(chain([first], lines), 1, None), False, None
    promised = int(header["rows"])
    size = int(header["size"])
    if not 0 < size < LONGEST_LINE // 4:
        raise ValueError(f"its first line gives vectors a size of {size}")
    if _is_binary(file.peek(), size):
        return _binary_rows(file, size), True, promised
    return _text_rows(lines, 2, size), False, promised


def _read(file: io.BufferedReader, wanted: set[bytes]) -> Found:
    rows, binary, promised = _rows(file)

    def parse(number: int, values: bytes) -> np.ndarray:
        if binary or all(map(NUMBER.fullmatch, values.split(b" "))):
            vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), "float32")
            if np.isfinite(vector).all():
                return vector
        raise ValueError(f"{'vector' if binary else 'line'} {number} has a value that is no number")

    known = {}
    n_rows = 0
    last: deque[tuple[int, bytes]] = deque(maxlen=RAREST)
    for number, word, values in rows:
        n_rows += 1
        last.append((number, values))
        if word in wanted and word.decode() not in known:
            known[word.decode()] = parse(number, values)
    if not n_rows:
        raise ValueError("it holds no vectors")
    if promised is not None and n_rows < promised:
        raise ValueError(f"it holds {n_rows} of {promised} vectors. Was the file cut short?")
    if "<unk>" in known:
        return known, known["<unk>"]
    return known, np.mean([parse(number, values) for number, values in last], axis=0)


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
    found = [*folder.glob("vocab/vectors"), *folder.glob("*/vocab/vectors")]
    if found:
        return found[0].parent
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
