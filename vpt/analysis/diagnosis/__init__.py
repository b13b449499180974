"""Why a model fails. docs/diagnosis.md has the method.

>>> print(verdicts(diagnose(vpt.load_results("results"))))
"""

from importlib import import_module

from vpt.lazy import on_first_use

# `verdicts` is both a released function and a module. Python binds a module's name when it first imports it,
# so that is done here and undone.
import_module("vpt.analysis.diagnosis.verdicts")
del globals()["verdicts"]

_HOMES = {
    "Diagnosis": "vpt.analysis.diagnosis.fit",
    "compare": "vpt.analysis.paired",
    "diagnose": "vpt.analysis.diagnosis.fit",
    "error_kinds": "vpt.analysis.diagnosis.predicted",
    "headline": "vpt.analysis.diagnosis.wording",
    "verdict": "vpt.analysis.diagnosis.wording",
    "verdicts": "vpt.analysis.diagnosis.wording",
    "weights_table": "vpt.analysis.diagnosis.frames",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
