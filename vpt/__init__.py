"""Can a multimodal model see a scene from someone else's point of view?

The names in `__all__` are the stable interface. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vpt.analysis.glmm import fit_glmm
    from vpt.answers import parse_answer
    from vpt.errors import VptError
    from vpt.results.collect import run
    from vpt.results.table import load_results

__all__ = ["VptError", "fit_glmm", "load_results", "parse_answer", "run"]
__version__ = "0.1.0"

# Imported on first use, so that a run does not load the statistics stack, nor a notebook the SDK.
_HOMES = {
    "VptError": "vpt.errors",
    "fit_glmm": "vpt.analysis.glmm",
    "load_results": "vpt.results.table",
    "parse_answer": "vpt.answers",
    "run": "vpt.results.collect",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vpt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
