"""Files that come in and go out: stimulus folders, other people's results, and the export."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
