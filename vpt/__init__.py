"""Can a multimodal model see a scene from someone else's point of view?

The names in `__all__`, here and in each first-level package, are kept for good. docs/python.md lists them.
"""

from vpt.lazy import on_first_use

__version__ = "0.2.0"

_HOMES = {
    "VptError": "vpt.errors",
    "accuracy": "vpt.analysis.proportions",
    "compare": "vpt.analysis.comparison",
    "diagnose": "vpt.analysis.diagnosis.verdicts",
    "fit_glmm": "vpt.analysis.glmm",
    "load_results": "vpt.results.loading",
    "parse_answer": "vpt.answers",
    "run": "vpt.running",
    "score": "vpt.analysis.scorecard",
}
__all__ = [*_HOMES, "report"]  # a package, which can be called
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
