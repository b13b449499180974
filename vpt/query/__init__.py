"""Asking one trial: of a hosted model, a local one or a simulated strategy."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
