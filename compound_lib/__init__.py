"""When does a second set of labels help a model? The package under the notebooks."""

import os
import warnings
from importlib import import_module
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow reads this when it is imported
warnings.filterwarnings("ignore", "IProgress not found")  # our progress bars are text

_HOMES = {
    "CompoundClassifier": "compounds.classifier",
    "gather_results": "study.gather",
    "label_information": "metrics",
    "load_compounds": "compounds.data",
    "lookup_vectors": "vectors",
    "open_question": "lexical.question",
    "open_study": "compounds.study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `compound-study --help` answers at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
