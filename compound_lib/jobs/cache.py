"""The cache: named arrays, found by a hash of what made them and written whole or not at all."""

import hashlib
import os
import re
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from compound_lib.errors import InputError, warn
from compound_lib.files.archives import Arrays, read_arrays, write_arrays
from compound_lib.files.downloads import HOME
from compound_lib.jobs.keys import digest

MOST_BYTES = 4 * 10**9  # of the sentences' vectors, and as much again of everything else
AT_A_TIME = 10_000  # items, so that an interrupted command keeps most of its work


def cache_folder() -> Path:
    return Path(os.environ.get("COMPOUND_LIB_CACHE") or HOME / "cache").expanduser()


def recall(kind: str, key: str) -> Arrays | None:
    path = cache_folder() / kind / f"{key}.npz"
    try:
        arrays = read_arrays(path)
        listed = set(arrays.pop("contents", []))  # a zip's checksums do not cover its directory
        if arrays and listed == set(arrays):
            with suppress(OSError):
                path.touch()  # `make_room` goes by this
            return arrays
    except (FileNotFoundError, NotADirectoryError):
        return None
    except zipfile.BadZipFile:
        pass
    warn(f"{path} is damaged and will be computed again.")
    path.unlink(missing_ok=True)
    return None


def remember(kind: str, key: str, arrays: Arrays) -> None:
    folder = cache_folder() / kind
    for draft in folder.glob(".*.draft"):  # left by a process that was killed
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > 3600:
                draft.unlink()
    write_arrays(folder / f"{key}.npz", arrays | {"contents": np.array(list(arrays))})


def make_room() -> None:
    """Deletes the entries that were used longest ago, until the rest fit."""
    with suppress(OSError):  # another command may be doing the same
        entries = {path: path.stat() for path in cache_folder().glob("*/*.npz")}
        total = 0
        for path in sorted(entries, key=lambda path: entries[path].st_mtime, reverse=True):
            total += entries[path].st_size
            if total > MOST_BYTES and re.fullmatch("[0-9a-f]{64}", path.stem):
                path.unlink()


def cached(compute: Callable[..., Arrays], *inputs: object) -> Arrays:
    """Vectors that `compute` makes from the `inputs` alone, computed once."""
    key = digest(compute, *inputs)
    stored = recall("vectors", key)
    if stored is None:
        stored = compute(*inputs)
        remember("vectors", key, stored)
        make_room()
    return stored


def _drop_oldest(store: sqlite3.Connection, room: int) -> None:
    """Until `room` more bytes fit. SQLite fills the freed pages again."""

    def taken() -> int:
        (pages,) = store.execute("PRAGMA page_count").fetchone()
        (free,) = store.execute("PRAGMA freelist_count").fetchone()
        (size,) = store.execute("PRAGMA page_size").fetchone()
        return (pages - free) * size

    oldest = "DELETE FROM items WHERE rowid IN (SELECT rowid FROM items ORDER BY rowid LIMIT 20)"
    while room and taken() + room > MOST_BYTES and store.execute(oldest).rowcount:
        pass


def _stored_items(path: Path, keys: Sequence[bytes], new: Mapping[bytes, bytes]) -> list[Any]:
    """Adds the `new` items, and returns the value of each key: None if it is missing or damaged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=600)) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS items (key BLOB PRIMARY KEY, crc, value)")
        _drop_oldest(store, sum(map(len, new.values())))
        rows = ((key, zlib.crc32(value), value) for key, value in new.items())
        store.executemany("REPLACE INTO items VALUES (?, ?, ?)", rows)
        query = "SELECT crc, value FROM items WHERE key = ?"
        found = (store.execute(query, [key]).fetchone() for key in keys)
        return [row[1] if row and row[0] == zlib.crc32(row[1]) else None for row in found]


def _item_store(keys: Sequence[bytes], new: Mapping[bytes, bytes]) -> list[Any]:
    path = cache_folder() / "vectors" / "sentences.sqlite"
    try:
        return _stored_items(path, keys, new)
    except (sqlite3.OperationalError, OSError) as error:
        raise InputError(f"Cannot write {path}: {error}.") from error
    except sqlite3.DatabaseError:
        warn(f"{path} is damaged and will be computed again.")
        path.unlink()
        return _stored_items(path, keys, new)


def cached_each(
    compute: Callable[[Any, list[Any]], Iterable[bytes]], maker: object, items: Sequence[Any]
) -> list[bytes]:
    """The bytes that `compute(maker, items)` gives for each item. Only new items are computed."""
    prefix = digest(compute, maker)
    keys = [hashlib.sha256(f"{prefix}{item!r}".encode()).digest() for item in items]
    found = dict(zip(keys, _item_store(keys, {}), strict=True))
    item_of = dict(zip(keys, items, strict=True))
    missing = [key for key in item_of if found[key] is None]
    for start in range(0, len(missing), AT_A_TIME):
        some = missing[start : start + AT_A_TIME]
        new = dict(zip(some, compute(maker, [item_of[key] for key in some]), strict=True))
        _item_store([], new)
        found |= new
    return [found[key] for key in keys]
