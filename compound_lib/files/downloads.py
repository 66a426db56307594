"""Public data files, pinned to a commit and checked by their SHA-256."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import pooch
import requests
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from compound_lib.errors import UnavailableError, reading

HOME = Path(pooch.os_cache("compound_lib"))
SOURCE = "https://raw.githubusercontent.com/"
LONGEST_WAIT = 300  # seconds, if a server asks us to come back later
BUSY = 429, 500, 502, 503, 504
CAUSES = {
    403: "a proxy or the server refuses it",
    404: "there is no such file",
    407: "your proxy wants a password",
    429: "too many requests came from your address, as they may from a class. Try later",
}


class _Patient(Retry):
    """Waits as long as a server asks, within reason."""

    def increment(self, method: Any = None, url: Any = None, *args: Any, **options: Any) -> Any:
        response = options.get("response")
        seconds = (self.get_retry_after(response) if response is not None else 0) or 0
        if seconds > LONGEST_WAIT:
            raise MaxRetryError(options["_pool"], url)
        if seconds:
            reading.warning(f"The server is busy, and asks us to wait {seconds:.0f} s.")
        return super().increment(method, url, *args, **options)


def _download(url: str, draft: str, _: object) -> None:
    """For pooch, which tries again if the file comes cut short, and not after these errors."""
    retry = _Patient(
        connect=1,
        read=2,
        other=0,
        status=4,
        status_forcelist=BUSY,
        backoff_factor=2,
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=retry))
        try:
            response = session.get(url, timeout=30)
        except requests.exceptions.SSLError as error:
            raise ConnectionError(
                "its certificate is not trusted. Behind a proxy, set REQUESTS_CA_BUNDLE to the "
                "proxy's certificate"
            ) from error
        except requests.exceptions.ProxyError as error:
            raise ConnectionError("your proxy does not connect to it") from error
        except requests.ConnectionError as error:
            raise ConnectionError("no connection") from error
    if not response.ok:
        cause = CAUSES.get(response.status_code, response.reason)
        raise ConnectionError(f"status {response.status_code}: {cause}")
    Path(draft).unlink()  # it was made private, and a class may share the folder
    Path(draft).write_bytes(response.content)


def _writable(folder: Path) -> bool:
    return os.access(next(p for p in (folder, *folder.parents) if os.access(p, os.F_OK)), os.W_OK)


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
        if os.access(path, os.R_OK) and pooch.file_hash(str(path)) == sha256:
            return path

    base = (os.environ.get("COMPOUND_LIB_MIRROR") or SOURCE).rstrip("/") + "/"
    folder = chosen if _writable((chosen / name).parent) else own
    source = pooch.create(folder, base, registry={name: sha256}, retry_if_failed=2)
    try:
        return Path(source.fetch(name, downloader=_download))
    except (OSError, ValueError) as error:
        here = "is not on this machine"
        if os.access(chosen / name, os.F_OK):
            here = "has the wrong checksum" if os.access(chosen / name, os.R_OK) else "is private"
        cause = "wrong checksum" if "SHA256" in str(error) else str(error)
        if not _writable((folder / name).parent):
            cause = f"{folder} cannot be written. Set COMPOUND_LIB_DATA to a folder that can"
        raise UnavailableError(
            f"{Path(name).name} {here}, and downloading {base}{name} failed ({cause}). "
            f"Put the file in {(chosen / name).parent}{otherwise}."
        ) from error
