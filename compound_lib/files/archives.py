"""Named arrays in one archive, with no pickle. A saved model is one with a JSON description."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from compound_lib.errors import InputError
from compound_lib.files.paths import located, portable
from compound_lib.files.text import replacing

Arrays = dict[str, np.ndarray]
Loaded = TypeVar("Loaded")
PLACES = "source", "vectors", "encoder"  # the entries of a description that may be local paths


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `with_prefix` named, under their first names."""
    names = (name for name in arrays if name.startswith(f"{prefix}/"))
    return {name.removeprefix(f"{prefix}/"): arrays[name] for name in names}


def write_arrays(path: Path, arrays: Arrays, compressed: bool = False) -> None:
    if pickled := [name for name in arrays if np.asarray(arrays[name]).dtype.hasobject]:
        raise ValueError(f"{pickled[0]} holds objects, which could only be stored as a pickle.")
    save = np.savez_compressed if compressed else np.savez
    with replacing(path) as draft, draft.open("wb") as file:
        save(file, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> Arrays:
    """Raises `zipfile.BadZipFile` for any file that `write_arrays` did not leave this way."""
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as stored:
                return {name: np.asarray(stored[name]) for name in stored.files}
        except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds
            raise zipfile.BadZipFile(str(error)) from error


def _with_places(about: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The description, with each name of an encoder or of vectors changed."""
    changed = {name: change(about[name]) for name in PLACES if isinstance(about.get(name), str)}
    if "parameters" in about:
        changed["parameters"] = _with_places(about["parameters"], change)  # type: ignore[assignment]
    return about | changed


def save_model(path: Path, kind: str, version: int, about: dict[str, Any], arrays: Arrays) -> None:
    _refuse_other_file(path, kind, version)
    about = _with_places(about, lambda name: portable(name, path.absolute().parent))
    text = json.dumps({"kind": kind, "format": version} | about | {"arrays": [*arrays]})
    write_arrays(path, arrays | {"about": np.frombuffer(text.encode(), "uint8")})


def load_model(path: Path, kind: str, version: int, make: Callable[..., Loaded]) -> Loaded:
    """Calls `make` with the description as keywords, its `format` among them, and with `arrays`."""
    try:
        arrays = read_arrays(path)
        about = json.loads(arrays.pop("about").tobytes())
        if about.pop("kind") != kind:
            raise ValueError
        if about["format"] <= version:
            if set(about["arrays"]) != set(arrays):
                raise ValueError
            about = _with_places(about, lambda name: located(name, path.absolute().parent))
            return make(**about | {"arrays": arrays})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a saved {kind}, or is damaged.") from error
    raise InputError(f"{path} was saved by a later release. Upgrade to load it.")


def description_of(path: Path) -> dict[str, Any]:
    """Empty for a file that is no saved model."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(json.loads(stored["about"].tobytes()))
    except Exception:  # `load_model` says what is wrong
        return {}


def _refuse_other_file(path: Path, kind: str, version: int) -> None:
    """A model replaces an empty file or another of its kind, and nothing else."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    about = description_of(path)
    if about.get("kind") != kind or about.get("format", 0) > version:
        raise InputError(
            f"{path} is not a saved {kind} that this release can read. It is left as it is: "
            "choose another name."
        )


def check_target(out: Path, kind: str, version: int) -> None:
    """Before training, so that an hour's work has somewhere to go and destroys nothing."""
    _refuse_other_file(out, kind, version)
    if not out.exists():
        with replacing(out) as draft:
            draft.touch()
        out.resolve().unlink()
