"""Asking one trial: of a hosted model, a local one or a simulated strategy."""

__all__: list[str] = []
