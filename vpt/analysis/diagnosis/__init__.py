"""Why a model fails. docs/diagnosis.md has the method.

>>> print(verdicts(diagnose(vpt.load_results("results"))))
"""

from vpt.lazy import on_first_use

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
