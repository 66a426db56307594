"""Keeps the user's folders, and so their name, out of the files that are made to be sent on."""

import getpass
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

PREFIX = re.compile(r"(hf:|spacy:|)(.*)", re.S)
BESIDE = "{model}/"  # stands for the folder of a saved model


def portable(source: str, folder: Path) -> str:
    """How a model that is saved in `folder` names a local encoder or file of vectors."""
    prefix, name = PREFIX.findall(source)[0]
    if not (path := Path(name)).is_absolute():
        return source
    if path.is_relative_to(Path.home()) and not path.is_relative_to(folder):
        return f"{prefix}~/{path.relative_to(Path.home()).as_posix()}"
    relative = Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path.name)
    private = getpass.getuser() in relative.parts[:-1]
    return f"{prefix}{BESIDE}{path.name if private else relative.as_posix()}"


def located(source: str, folder: Path) -> str:
    """The reverse of `portable`. A file that is not in its old place may lie beside the model."""
    prefix, name = PREFIX.findall(source)[0]
    if not name.startswith((BESIDE, "~/")):
        return source
    path = Path(os.path.normpath(folder / Path(name.removeprefix(BESIDE)).expanduser()))
    found = path.exists() or path.parent.is_file()  # as in FILE.zip/NAME
    return f"{prefix}{path if found else folder / path.name}"


class ShortNames:
    """Replaces the absolute paths among some parameters by their last parts, in any text."""

    def __init__(self, values: Iterable[object]) -> None:
        texts = [str(value) for value in values if isinstance(value, str | Path)]
        items = [item.strip() for text in texts for item in (text, *re.split("[,=#]", text))]
        named = (Path(os.path.expanduser(PREFIX.findall(item)[0][1])) for item in items)  # noqa: PTH111
        paths = {path for path in named if path.is_absolute() and len(path.parts) > 2}
        lists = {path for path in paths if re.search("[,=#]", str(path))}  # or else odd names
        paths -= {path for path in lists if not os.path.exists(path)}  # noqa: PTH110
        self.short = {f"{Path.home()}{os.sep}": f"~{os.sep}"} if Path.home().name else {}
        for path in paths:
            others = paths - {path}
            ends = (path.parts[-count:] for count in range(1, len(path.parts) + 1))
            end = next(e for e in ends if all(other.parts[-len(e) :] != e for other in others))
            self.short[str(path)] = str(Path(*end))
        longest_first = sorted(self.short, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda found: self.short[found[0]], text)

    def within(self, content: Any) -> Any:
        """In all the text of something that JSON could hold."""
        if isinstance(content, dict):
            return {self(key): self.within(value) for key, value in content.items()}
        if isinstance(content, list | tuple):
            return [self.within(item) for item in content]
        return self(content) if isinstance(content, str) else content
