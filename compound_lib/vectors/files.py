"""GloVe, word2vec and fastText files, streamed so that only the wanted words stay in memory."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from compound_lib.errors import InputError
from compound_lib.vectors.hub import hub_file

Found = tuple[dict[str, np.ndarray], np.ndarray]  # the words found, and the unknown vector
Rows = Iterator[tuple[int, bytes, bytes]]  # position, word, unparsed values
RAREST = 1000  # without <unk>, the unknown vector is the mean of this many last rows
LONGEST_LINE = 2**20
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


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
    elif file.peek().startswith(b"\x1f\x8b"):
        file = gzip.GzipFile(fileobj=file)
    return io.BufferedReader(file, LONGEST_LINE)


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


def _binary_rows(file: io.BufferedReader, size: int) -> Rows:
    number = 0
    while word := b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip(b"\n") or file.peek():
        number += 1
        if len(values := file.read(4 * size)) < 4 * size:
            raise ValueError(f"it ends inside vector {number}. Was the file cut short?")
        yield number, word, values


def _read(file: io.BufferedReader, wanted: set[bytes]) -> Found:
    first = file.readline(LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    if b"\r" in first.rstrip():
        raise ValueError("its lines end in a bare carriage return; save it with LF or CRLF")
    lines = iter(partial(file.readline, LONGEST_LINE), b"")
    header = re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)
    promised, size = map(int, header.groups()) if header else (None, 0)
    first_values = file.peek().lstrip().split(None, 1)[-1:] or [b""]
    binary = size and not re.fullmatch(rb"[ -~\s]*", first_values[0][: 2 * size - 1])
    if binary:
        rows = _binary_rows(file, size)
    else:
        rows = _text_rows(lines, 2, size) if header else _text_rows(chain([first], lines), 1, None)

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
    except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the archive is damaged or was cut short ({error}).") from error
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def read_glove(words: set[str]) -> Found:
    return read_vectors(hub_file("stanfordnlp/glove", "glove.6B.zip"), words, "glove.6B.300d.txt")
