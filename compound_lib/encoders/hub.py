"""Files of a Hugging Face model. Its name is NAME, NAME@REVISION, or a folder laid out alike."""

import errno
import re
import shutil
from functools import cache
from pathlib import Path

from compound_lib.errors import UnavailableError
from compound_lib.files.text import replacing
from compound_lib.jobs.cache import cache_folder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BERT = "google-bert/bert-base-uncased"
CASED_BERT = "google-bert/bert-base-cased"
XLM_R = "FacebookAI/xlm-roberta-base"
PINS = {
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_MINILM: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    BERT: "86b5e0934494bd15c9632b12f734a8a67f723594",
    CASED_BERT: "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    XLM_R: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}
MODEL_FILES = "config.json", "model.safetensors", "tokenizer.json"
CANNOT_WRITE = errno.EACCES, errno.EROFS, errno.ENOSPC
CAUSES = {  # by the name of the hub client's error
    "RepositoryNotFoundError": "there is no such model, or it is private. Check the name",
    "GatedRepoError": "it is gated. Accept its terms on the hub, and run `hf auth login`",
    "RevisionNotFoundError": "it has no such revision. Check what follows the @",
    "RemoteEntryNotFoundError": f"it has no such file. An encoder needs {', '.join(MODEL_FILES)}",
    "HFValidationError": "that is neither a model's name nor a folder with this file",
    "LocalEntryNotFoundError": "the hub is out of reach or refuses it. Check name and connection",
}


def encoder_name(name: str) -> str:
    return MINILM if name == "minilm" else name.removeprefix("hf:")


def hub_file(model: str, name: str) -> Path:
    for folder in Path(model), cache_folder() / "models" / model:
        if (folder / name).is_file():
            return folder / name
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case it was imported before this package
    repository, _, revision = model.partition("@")
    try:
        return Path(hf_hub_download(repository, name, revision=revision or None))
    except Exception as error:  # the hub client passes on the errors of its HTTP library
        kind = type(error).__name__
        cause = CAUSES.get(kind, f"{kind}: {error}".rstrip("."))
        if getattr(error, "errno", None) in CANNOT_WRITE:
            cause = f"{constants.HF_HUB_CACHE} cannot be written. Set HF_HOME to a folder that can"
        raise UnavailableError(f"Cannot get {name} of {repository!r}: {cause}.") from error


def optional_file(model: str, name: str) -> Path | None:
    """None only if the model is known to have no such file. Any other failure is an error."""
    for folder in Path(model), cache_folder() / "models" / model:
        if folder.is_dir():
            return folder / name if (folder / name).is_file() else None
    from huggingface_hub import _CACHED_NO_EXIST, try_to_load_from_cache

    repository, _, revision = model.partition("@")
    if try_to_load_from_cache(repository, name, revision=revision or None) is _CACHED_NO_EXIST:
        return None
    try:
        return hub_file(model, name)
    except UnavailableError as error:
        refusal = error.__cause__
        for cause in refusal, refusal and refusal.__cause__:  # a mirror's bare 404 comes wrapped
            if getattr(getattr(cause, "response", None), "status_code", None) == 404:
                return None
        raise


@cache
def _commit(model: str) -> str:
    return hub_file(model, "config.json").parent.name  # the client names the folder after it


def exact_name(name: str) -> str:
    """One that means the same model later and from anywhere: NAME@COMMIT, or an absolute path."""
    name = encoder_name(name)
    if name and (folder := Path(name).expanduser()).is_dir():
        return str(folder.absolute())
    if re.search("@[0-9a-f]{40}$", name):
        return name
    return f"{name.partition('@')[0]}@{PINS.get(name) or _commit(name)}"


def keep_model(model: str) -> None:
    """Puts the model in our cache as plain files, which survive a copy to another machine."""
    model = exact_name(model)
    for name in reversed(MODEL_FILES):  # config.json last: its folder is the one that is loaded
        if not (kept := cache_folder() / "models" / model / name).is_file():
            source = hub_file(model, name)
            with replacing(kept) as draft:
                shutil.copyfile(source, draft)
