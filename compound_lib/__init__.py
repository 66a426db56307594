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
    "Advice": "study.advice",
    "Compiled": "jobs.compiled",
    "CompoundClassifier": "compounds.classifier",
    "InputError": "errors",
    "Job": "jobs.job",
    "Run": "study.results",
    "Tagger": "tagging.tagger",
    "compare_results": "study.output.sweeps",
    "gather_results": "study.output.gathering",
    "keras": "jobs.backend",
    "label_information": "metrics",
    "latex_table": "study.output.latex",
    "layers": "jobs.backend",
    "load_compounds": "compounds.data",
    "load_corpus": "tagging.corpora",
    "lookup_vectors": "encoders.lookup",
    "open_question": "study.tagging.question",
    "open_study": "study.compounds.study",
    "published_file": "files.downloads",
    "summary_table": "study.output.findings",
    "tf": "jobs.backend",
    "train_epochs": "jobs.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `compound-study --help` answers at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "compounds", "metrics", "plots", "stats", "tagging"]
