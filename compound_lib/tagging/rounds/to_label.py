"""The folder to_label, in which nothing is written over, and no request is written twice."""

import io
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from compound_lib.files.text import replacing
from compound_lib.jobs.keys import digest


def as_bytes(book: Any) -> bytes:
    """One of openpyxl's workbooks."""
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


class Request:
    """Something to fill in, known by all that it `asks`. Its `name` is such as round_2."""

    def __init__(self, out: str | None, stem: str, asks: object, first: int = 1) -> None:
        self.folder = Path(out or "").expanduser() / "to_label"
        self._key = digest(asks)[:16]
        taken = {path.name.partition(".")[0] for path in self.folder.glob("*")}
        earlier = {path.suffix[1:] for path in self.folder.glob(f".{self._key}.*")} & taken
        self.is_written = bool(earlier)
        free = (f"{stem}_{number}" for number in count(first) if f"{stem}_{number}" not in taken)
        self.name = min(earlier, default=next(free))

    def write(self, path: Path, content: bytes | Mapping[str, bytes]) -> None:
        """A file, or a folder of files by their names: whole or not at all."""
        if self.is_written:
            return
        with replacing(path) as draft:
            if isinstance(content, bytes):
                draft.write_bytes(content)
            else:
                draft.mkdir()
                for name, own in content.items():
                    (draft / name).write_bytes(own)
        for note in self.folder.glob(f".*.{self.name}"):  # of a file that was deleted since
            note.unlink()
        (self.folder / f".{self._key}.{self.name}").touch()
