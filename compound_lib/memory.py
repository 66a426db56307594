"""When Python collects its garbage."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

SPARE_BYTES = 5e7  # by which a process may grow before it frees what it can
_bytes_in_use = 0  # when it last did so


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many lasting objects, which the collector would search in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_memory() -> None:
    """Networks refer to themselves, and glibc keeps what is freed unless it is told not to."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def release_if_grown() -> None:
    """Collecting garbage takes longer than a small job, so it waits until there is some."""
    global _bytes_in_use
    if psutil.Process().memory_info().rss > _bytes_in_use + SPARE_BYTES:
        release_memory()
        _bytes_in_use = psutil.Process().memory_info().rss
