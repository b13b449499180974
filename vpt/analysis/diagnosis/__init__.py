"""Why a model fails. docs/diagnosis.md has the method.

>>> print(verdicts(diagnose(vpt.load_results("results"))))
"""

from vpt.analysis.diagnosis.fit import Diagnosis, diagnose, weights_table
from vpt.analysis.diagnosis.predicted import error_kinds
from vpt.analysis.diagnosis.wording import headline, verdict, verdicts
from vpt.analysis.paired import compare

__all__ = [
    "Diagnosis",
    "compare",
    "diagnose",
    "error_kinds",
    "headline",
    "verdict",
    "verdicts",
    "weights_table",
]
