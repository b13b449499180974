"""Planning and running many trials: live or in batches, and within a cost."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
