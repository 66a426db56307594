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


def _paths_in(values: Iterable[object]) -> dict[str, Path]:
    """The paths with a folder in them, by the text that names each in some parameter.

    A relative one must exist, or `FacebookAI/xlm-roberta-base` would pass for one.
    """
    listed = (value if isinstance(value, list | tuple) else [value] for value in values)
    texts = [str(item) for value in listed for item in value if isinstance(item, str | Path)]
    items = [item.strip() for text in texts for item in (text, *re.split("[,=#]", text))]
    items += [item.rpartition("#")[0] for item in items]
    found = {}
    for name in (PREFIX.findall(item)[0][1] for item in items):
        path = Path(os.path.expanduser(name))  # noqa: PTH111
        is_list = re.search("[,=#]", name)  # unless it exists under that odd name
        is_there = os.path.exists(path) or os.path.isfile(path.parent)  # noqa: PTH110, PTH113
        if path.is_absolute():
            has_folder = len(path.parts) > 2 and (is_there or not is_list)
        else:
            has_folder = len(path.parts) > 1 and is_there
        if has_folder:
            found[name.rstrip("/\\")] = path
    return found


def _shortest_end(path: Path, others: set[Path]) -> str:
    """As few of its last parts as tell it from the others."""
    for count in range(1, len(path.parts)):
        end = path.parts[-count:]
        if all(other.parts[-count:] != end for other in others):
            return str(Path(*end))
    return path.name


class ShortNames:
    """Replaces the paths among some parameters by their last parts, in any text."""

    def __init__(self, values: Iterable[object]) -> None:
        self.short = {f"{Path.home()}{os.sep}": f"~{os.sep}"} if Path.home().name else {}
        paths = _paths_in(values)
        whole = {path: Path(os.path.abspath(path)) for path in paths.values()}  # noqa: PTH100
        for typed, path in paths.items():
            end = _shortest_end(whole[path], set(whole.values()) - {whole[path]})
            for spelling in typed, path, path.absolute(), whole[path]:
                self.short[str(spelling)] = end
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


def shipped_folder(name: str) -> Path:
    """A folder at the top of a clone, which a wheel holds inside the package."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
