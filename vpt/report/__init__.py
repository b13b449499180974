"""What notebooks write: the figures' theme, saved figures and tables, and report.html.

Calling the package, as `vpt.report(results, model=..., out=..., width=...)`, reports on your own models.
"""

from vpt.lazy import callable_as, on_first_use

_HOMES = {
    "COLUMN": "vpt.report.looks",
    "PAGE": "vpt.report.looks",
    "Nudge": "vpt.report.marks",
    "Outputs": "vpt.report.outputs",
    "Rule": "vpt.report.marks",
    "Shade": "vpt.report.marks",
    "ablations": "vpt.analysis.ablations",
    "checkpoints": "vpt.analysis.checkpoints",
    "degrees": "vpt.report.marks",
    "own_trials": "vpt.analysis.gathering",
    "palette": "vpt.report.looks",
    "reproduce": "vpt.report.notebooks",
    "sheet": "vpt.report.sheets",
    "show": "vpt.report.outputs",
    "source_of": "vpt.report.captions",
    "theme": "vpt.report.looks",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
callable_as(__name__, "vpt.report.study", "report")
