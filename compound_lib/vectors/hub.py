"""Files of a Hugging Face model."""

import shutil
from pathlib import Path

from compound_lib.errors import UnavailableError
from compound_lib.storage import cache_folder, replacing

MODEL_FILES = "config.json", "model.safetensors", "tokenizer.json"


def hub_file(model: str, name: str) -> Path:
    """`model` is a name on the hub, or a folder laid out the same way."""
    from huggingface_hub import hf_hub_download

    for folder in Path(model), cache_folder() / "models" / model:
        if (folder / name).is_file():
            return folder / name
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # the hub client passes on the errors of its HTTP library
        raise UnavailableError(
            f"Cannot get {name} of {model!r} from the Hugging Face hub ({type(error).__name__}). "
            "Check the name and the connection, or give a local path."
        ) from error


def keep_model(model: str) -> None:
    """Puts the model in our cache as plain files, which survive a copy to another machine."""
    for name in reversed(MODEL_FILES):  # config.json last: its folder is the one that is loaded
        if not (kept := cache_folder() / "models" / model / name).is_file():
            source = hub_file(model, name)
            with replacing(kept) as draft:
                shutil.copyfile(source, draft)
