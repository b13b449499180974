"""The store of replies, and the table that is read from it."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
