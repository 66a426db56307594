"""Reads a user's text file, and writes files and command output whole or not at all."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from compound_lib.errors import InputError

MOST_BYTES = 200 * 10**6
FILE_IN_USE = 5, 32  # Windows' error codes


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MOST_BYTES // 10**6}.")


def read_text(path: Path, most_lines: int) -> str:
    try:
        check_size(path, path.stat().st_size)
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from error
    if text.count("\n") > most_lines:
        raise InputError(f"{path} has more than {most_lines:,} lines, which is the limit.")
    return text.replace("\n\ufeff", "\n")  # where files were joined


def write_out(text: str) -> None:
    """To standard output, in UTF-8. One write may take only a part, as when a disk fills."""
    rest = memoryview(text.encode())
    try:
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write the output: {error.strerror}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the place of `path` in one step."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror or error}."
        if getattr(error, "winerror", 0) in FILE_IN_USE:
            message += " Is it open in another program?"
        raise InputError(message) from error
    finally:
        with suppress(OSError):
            draft.unlink()
