"""How sources of vectors and encoders are named."""

from pathlib import Path

from compound_lib.vectors.lookup import MINILM


def encoder_name(name: str) -> str:
    return MINILM if name == "minilm" else name.removeprefix("hf:")


def absolute(source: str) -> str:
    """So that a saved model finds local vectors or a local encoder from any folder."""
    prefix = next((p for p in ("hf:", "spacy:") if source.startswith(p)), "")
    path = Path(source.removeprefix(prefix)).expanduser()
    local = source not in ("minilm", "glove") and (path.exists() or path.parent.is_file())
    return f"{prefix}{path.absolute()}" if local else source
