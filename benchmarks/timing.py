"""Time and memory, for the benchmarks of speed."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    used = time.process_time()
    yield
    wall = time.perf_counter() - start
    cpu = time.process_time() - used
    print(f"  {what}: {wall:.1f} s ({cpu:.0f} s of processor time in this process)", flush=True)


def memory(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in process, *process.children(recursive=True):
            info = member.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


def peak_memory(process: psutil.Popen, every: float) -> int:
    """Waits for the process to end, and looks at it every so many seconds."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, memory(process))
        time.sleep(every)
    return peak


def command_alone(what: str, *arguments: str) -> None:
    """Times a command in a process of its own, as a user starts it."""
    command = [sys.executable, "-c", "from compound_lib.cli.main import main; main()"]
    with timed(what):
        process = psutil.Popen([*command, *arguments])
        peak = peak_memory(process, every=0.2)
    if process.returncode:
        raise RuntimeError(f"{what} failed.")
    print(f"  {what}: {peak / 1e9:.1f} GB", flush=True)
