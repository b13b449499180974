"""Why a model fails: its answers as a mixture of strategies."""

from vpt.analysis.diagnosis_predictions import error_kinds

__all__ = ["error_kinds"]
