"""From trials to tables: accuracy, regressions, diagnoses and the papers' own numbers."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
