"""Reads a user's text file, and writes files and command output whole or not at all."""

import io
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pandas.io.common import get_handle, infer_compression

from compound_lib.errors import InputError

MOST_BYTES = 200 * 10**6
FOR_EXCEL = "utf-8-sig"  # without its first mark, Excel takes UTF-8 for a local encoding
AS_TEXT = "Save it as plain text in UTF-8"
NOT_READ = {
    **dict.fromkeys([".docx", ".doc", ".odt", ".rtf"], f"a Word file or the like. {AS_TEXT}"),
    ".pdf": f"a PDF file. {AS_TEXT}",
    ".flextext": "FLEx's XML. Copy the text from FLEx's Baseline tab into a plain text file",
    ".lift": "FLEx's XML. Put its headwords and parts of speech in two columns of a workbook",
    ".eaf": "ELAN's XML. In ELAN, choose File > Export As > Tab-delimited Text",
}
FILE_IN_USE = 5, 32  # Windows' error codes


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MOST_BYTES // 10**6}.")


def read_text(path: Path, most_lines: int) -> str:
    """A file that is packed, as its ending says, is unpacked."""
    if kind := NOT_READ.get(path.suffix.lower()):
        raise InputError(f"{path} is {kind}.")
    try:
        check_size(path, path.stat().st_size)
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            content = opened.handle.read(MOST_BYTES + 1)
    except InputError:
        raise
    except Exception as error:  # each kind of archive has its own errors
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error
    if len(content) > MOST_BYTES:
        raise InputError(
            f"{path} unpacks to more than {MOST_BYTES // 10**6} MB, which is the limit."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from error
    if text.lstrip().lower().startswith(("<?xml", "<!doctype", "<html")):
        raise InputError(f"{path} is XML or HTML. {AS_TEXT}, or as a table.")
    if text.count("\n") > most_lines:
        raise InputError(f"{path} has more than {most_lines:,} lines, which is the limit.")
    return text.replace("\n\ufeff", "\n")  # where files were joined


def write_text(path: Path, parts: Iterable[str], encoding: str = "utf-8") -> None:
    """Whole or not at all, with LF on any system, and packed if its ending says so."""
    packing: Any = {"method": infer_compression(path, "infer")}
    if packing["method"] in ("zip", "tar"):
        packing["archive_name"] = path.stem
    with (
        replacing(path) as draft,
        get_handle(draft, "w", encoding=encoding, compression=packing) as file,
    ):
        file.handle.writelines(parts)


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
    """Yields a draft to write, which then takes the place of `path`, and its mode, in one step."""
    target = path.resolve()  # a link stays one
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = target.stat().st_mode if target.is_file() else None
        if mode:
            draft.touch(0o600)
        yield draft
        if mode:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror or error}."
        if getattr(error, "winerror", 0) in FILE_IN_USE:
            message += " Is it open in another program?"
        raise InputError(message) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)  # it may be a folder
        with suppress(OSError):
            draft.unlink()
