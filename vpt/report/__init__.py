"""What notebooks write: the figures' theme, saved figures and tables, and report.html."""

from vpt.lazy import on_first_use

__all__: list[str] = []
__getattr__ = on_first_use(__name__, {})
