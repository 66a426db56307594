"""When does a second set of labels help a model? The package under the notebooks."""

import os
import warnings
from importlib import import_module
from typing import Any

# Both libraries report on their use unless told not to, and read this when they are imported.
# Workers import this package before they run a job, so it holds for them too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow reads this when it is imported
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # else one process takes a whole GPU
warnings.filterwarnings("ignore", "IProgress not found")  # our progress bars are text

_HOMES = {
    "Advice": "_notebook.advice",
    "Compiled": "_jobs.compiled",
    "CompoundClassifier": "compounds.classifier",
    "InputError": "_errors",
    "Job": "_jobs.jobs",
    "Run": "_notebook.results",
    "Tagger": "tagging.tagger",
    "compare_results": "_notebook.sweeps",
    "gather_results": "_notebook.gathering",
    "keras": "_jobs.backend",
    "label_information": "metrics",
    "latex_table": "_notebook.latex",
    "layers": "_jobs.backend",
    "load_compounds": "compounds._data",
    "load_corpus": "tagging.corpora",
    "lookup_vectors": "_encoders.lookup",
    "open_question": "tagging._question",
    "open_study": "compounds._compound_study",
    "published_file": "_files.downloads",
    "summary_table": "_notebook.findings",
    "tf": "_jobs.backend",
    "train_epochs": "_jobs.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `compound-study --help` answers at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "compounds", "metrics", "plots", "stats", "tagging"]
