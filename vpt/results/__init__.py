"""The store of replies, and the table that is read from it."""

__all__: list[str] = []
