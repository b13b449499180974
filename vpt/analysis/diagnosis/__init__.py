"""Why a model fails. docs/diagnosis.md has the method.

`vpt.diagnose` is in verdicts.py. It rests on staged.py (with grid, evidence and sharing), then findings and
regions, then judging, and is put into words by telling, cells and printing. adaptive.py chooses its trials.

The names below are an older and simpler analysis, one mixture of strategies, which `--csv` also gives. It is
in fit.py, with design, mixture, check, wording and frames.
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
