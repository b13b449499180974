"""Can a multimodal model see a scene from someone else's point of view?

The names in `__all__`, here and in each first-level package, are kept for good. docs/reference.md lists them.
"""

import lazy_loader

__version__ = "0.2.0"

# Names are imported on first use, so that the command starts quickly.
_PACKAGES = ["analysis", "answers", "experiment", "explorer", "report", "tasks"]
__getattr__, __dir__, _names = lazy_loader.attach(
    __name__,
    _PACKAGES,
    {
        "analysis.compare": ["compare"],
        "analysis.diagnosis.diagnose": ["diagnose"],
        "analysis.glmm": ["fit_glmm"],
        "analysis.accuracy": ["accuracy"],
        "analysis.score": ["score"],
        "answers": ["parse_answer"],
        "answers.rewards": ["reward"],
        "errors": ["VptError"],
        "results.loading": ["load_results"],
        "query.activations": ["activation_swaps", "activations"],
        "query.run": ["run"],
    },
)
__all__ = [name for name in _names if name not in _PACKAGES] + ["report"]  # a package, which can be called
