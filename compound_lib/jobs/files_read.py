"""The files that a job reads, so that it runs again when one of them changes.

Python tells us of each file that it opens. A library written in C, such as h5py, does not, so the
files that a job's code and inputs name count too.
"""

import hashlib
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from compound_lib.jobs.code_versions import PACKAGE, is_installed

SYSTEM = "/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/zoneinfo/"
NOT_READ = os.O_WRONLY | os.O_TRUNC | os.O_EXCL  # a file that is opened so had nothing to give
FILE_ENDING = re.compile(r"\.[A-Za-z]\w{0,11}$")
LONGEST_PATH = 1000
_watchers: list[set[str]] = []  # for each job that is running, the files that it has opened


def stamp(path: Path) -> list[tuple[object, ...]]:
    """What changes when a file does, or any file in a folder. Only a file's ends are read."""

    def of(file: Path) -> tuple[object, ...]:
        about = file.stat()
        with file.open("rb") as content:
            ends = hashlib.sha256(content.read(2**20))
            content.seek(max(0, about.st_size - 2**20))
            ends.update(content.read())
        times = about.st_mtime_ns, about.st_ctime_ns
        return str(file.resolve()), about.st_size, *times, ends.hexdigest()

    return [of(file) for file in (path, *sorted(path.rglob("*"))) if file.is_file()]


def named_files(texts: Collection[str]) -> list[str]:
    """The files that some texts name: by themselves, or as a folder and the end of a name.

    So `f"{folder}/{seed}.h5"` names each file in that folder that ends in `.h5`.
    """
    paths = [os.path.expanduser(text) for text in texts if 0 < len(text) < LONGEST_PATH]  # noqa: PTH111
    endings = [path for path in paths if FILE_ENDING.search(path)]
    found = {path for path in paths if os.path.isfile(path)}  # noqa: PTH113
    places = {".", *paths, *map(os.path.dirname, paths)} if endings else set()
    for folder in filter(os.path.isdir, places):
        for ending in endings:
            below, name = os.path.split(ending.lstrip("/"))
            with suppress(OSError, ValueError):
                files = (file for file in Path(folder, below).iterdir() if file.name.endswith(name))
                found.update(str(file) for file in files if file.is_file())
    return sorted({str(Path(file).absolute()) for file in found})


def _note_opened_file(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event not in ("open", "sqlite3.connect"):
        return
    path = arguments[0]
    is_read = event != "open" or not arguments[2] & NOT_READ
    if is_read and not isinstance(path, int):
        _watchers[-1].add(str(Path(os.fsdecode(path)).absolute()))


@cache
def _start_watching() -> None:
    sys.addaudithook(_note_opened_file)


@contextmanager
def watching_files() -> Iterator[set[str]]:
    """Yields a set, which fills with the files that Python opens to read."""
    _start_watching()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def is_users_data(file: str, cache_folder: Path) -> bool:
    """False for code, which is in the key, and for the files of libraries and of hub models."""
    not_theirs = (*SYSTEM, f"{PACKAGE}{os.sep}", f"{cache_folder.absolute()}{os.sep}")
    is_code = file.endswith((".py", ".pyc", "keras.json"))
    if is_code or file.startswith(not_theirs) or is_installed(file):
        return False
    return "models--" not in file and Path(file).is_file()
