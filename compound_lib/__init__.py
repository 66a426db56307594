"""When does a second set of labels help a model? The package under the notebooks."""

import os
import re
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

# Both libraries report on their use unless told not to, and read this when they are imported.
# Workers import this package before they run a job, so it holds for them too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow reads this when it is imported
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # else one process takes a whole GPU
warnings.filterwarnings("ignore", "IProgress not found")  # our progress bars are text

_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `compound-study --help` answers at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "compounds", "metrics", "plots", "stats", "tagging"]
