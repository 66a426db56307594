"""Public data files, pinned to a commit and checked by their SHA-256."""

import os
from functools import cache
from pathlib import Path

import pooch

from compound_lib._errors import UnavailableError

HOME = Path(pooch.os_cache("compound_lib"))
SOURCE = "https://raw.githubusercontent.com/"


def _writable(folder: Path) -> bool:
    return os.access(next(p for p in (folder, *folder.parents) if p.exists()), os.W_OK)


@cache
def pinned() -> dict[str, str]:
    """The checksum of each published file, by `owner/repo/commit/path`."""
    lines = Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines()
    return {name: sha256 for sha256, name in map(str.split, lines)}


def published_file(ending: str, otherwise: str = "") -> Path:
    """The local copy of the pinned file whose address ends so, downloaded if need be."""
    (name,) = (name for name in pinned() if name.endswith(ending))
    return fetch(name, pinned()[name], otherwise)


def fetch(name: str, sha256: str, otherwise: str = "") -> Path:
    """The local copy of `owner/repo/commit/path`, downloaded unless it is already here."""
    own = HOME / "data"
    chosen = Path(os.environ.get("COMPOUND_LIB_DATA") or own).expanduser().absolute()
    for path in chosen / name, own / name:
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return path

    base = (os.environ.get("COMPOUND_LIB_MIRROR") or SOURCE).rstrip("/") + "/"
    folder = chosen if _writable((chosen / name).parent) else own
    source = pooch.create(folder, base, registry={name: sha256}, retry_if_failed=2)
    try:
        return Path(source.fetch(name, progressbar=True))
    except (OSError, ValueError) as error:
        here = "has the wrong checksum" if (chosen / name).exists() else "is not on this machine"
        cause = "wrong checksum" if "SHA256" in str(error) else type(error).__name__
        raise UnavailableError(
            f"{Path(name).name} {here}, and downloading {base}{name} failed ({cause}). "
            f"Put the file in {(chosen / name).parent}{otherwise}."
        ) from error
