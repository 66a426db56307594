"""The cache: named arrays, found by a hash of what made them and written whole or not at all."""

import hashlib
import os
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from compound_lib.engine.keys import digest
from compound_lib.errors import InputError, warn
from compound_lib.io.archives import Arrays, read_arrays, write_arrays
from compound_lib.io.downloads import HOME


def cache_folder() -> Path:
    return Path(os.environ.get("COMPOUND_LIB_CACHE") or HOME / "cache").expanduser()


def recall(kind: str, key: str) -> Arrays | None:
    path = cache_folder() / kind / f"{key}.npz"
    try:
        arrays = read_arrays(path)
        listed = set(arrays.pop("contents", []))  # a zip's checksums do not cover its directory
        if arrays and listed == set(arrays):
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


def cached(compute: Callable[..., Arrays], *inputs: object) -> Arrays:
    """Vectors that `compute` makes from the `inputs` alone, computed once."""
    key = digest(compute, *inputs)
    stored = recall("vectors", key)
    if stored is None:
        stored = compute(*inputs)
        remember("vectors", key, stored)
    return stored


def _stored_items(path: Path, keys: Sequence[bytes], new: Mapping[bytes, bytes]) -> list[Any]:
    """Adds the `new` items, and returns the value of each key: None if it is missing or damaged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=600)) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS items (key BLOB PRIMARY KEY, crc, value)")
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
    missing = {key: item for key, item in zip(keys, items, strict=True) if found[key] is None}
    if missing:
        new = dict(zip(missing, compute(maker, list(missing.values())), strict=True))
        _item_store([], new)
        found |= new
    return [found[key] for key in keys]
