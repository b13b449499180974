"""Planning and running many trials: live or in batches, and within a cost."""

__all__: list[str] = []
