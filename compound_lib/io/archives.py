"""Named arrays in one archive, with no pickle. A saved model is one with a JSON description."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from compound_lib.errors import InputError
from compound_lib.io.files import replacing

Arrays = dict[str, np.ndarray]
Loaded = TypeVar("Loaded")


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `with_prefix` named, under their first names."""
    names = (name for name in arrays if name.startswith(f"{prefix}/"))
    return {name.removeprefix(f"{prefix}/"): arrays[name] for name in names}


def write_arrays(path: Path, arrays: Arrays) -> None:
    if pickled := [name for name in arrays if np.asarray(arrays[name]).dtype.hasobject]:
        raise ValueError(f"{pickled[0]} holds objects, which could only be stored as a pickle.")
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> Arrays:
    """Raises `zipfile.BadZipFile` for any file that `write_arrays` did not leave this way."""
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as stored:
                return {name: np.asarray(stored[name]) for name in stored.files}
        except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds
            raise zipfile.BadZipFile(str(error)) from error


def save_model(path: Path, kind: str, version: int, about: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"kind": kind, "format": version} | about | {"arrays": [*arrays]})
    write_arrays(path, arrays | {"about": np.frombuffer(text.encode(), "uint8")})


def load_model(path: Path, kind: str, version: int, make: Callable[..., Loaded]) -> Loaded:
    """Calls `make` with the description as keywords, and with `arrays`."""
    try:
        arrays = read_arrays(path)
        about = json.loads(arrays.pop("about").tobytes())
        if about.pop("kind") != kind:
            raise ValueError
        if about.pop("format") <= version:
            if set(about["arrays"]) != set(arrays):
                raise ValueError
            return make(**about | {"arrays": arrays})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a saved {kind}, or is damaged.") from error
    raise InputError(f"{path} was saved by a later release. Upgrade to load it.")


def kind_of(path: Path) -> str | None:
    """None for a file that is no saved model."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            return str(json.loads(stored["about"].tobytes())["kind"])
    except Exception:  # `load_model` says what is wrong
        return None


def check_target(out: Path, load: Callable[[Path], object]) -> None:
    """Before training, so that an hour's work has somewhere to go and destroys nothing."""
    if out.exists():
        try:
            load(out)
        except InputError as error:
            raise InputError(f"{error} It is left as it is: choose another --out.") from error
        return
    with replacing(out) as draft:
        draft.touch()
    out.unlink()
