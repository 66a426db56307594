"""Files of a Hugging Face model."""

from pathlib import Path

from compound_lib.errors import UnavailableError


def hub_file(model: str, name: str) -> Path:
    """`model` is a name on the hub, or a folder laid out the same way."""
    from huggingface_hub import hf_hub_download

    if (Path(model) / name).is_file():
        return Path(model) / name
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # the hub client passes on the errors of its HTTP library
        raise UnavailableError(
            f"Cannot get {name} of {model!r} from the Hugging Face hub ({type(error).__name__}). "
            "Check the name and the connection, or give a local path."
        ) from error
