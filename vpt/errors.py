"""The one exception that users are meant to read."""

from collections.abc import Collection


class VptError(ValueError):
    """A problem that the user can fix. The message names the cause and the fix."""


def require_choice(kind: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise VptError(f"Unknown {kind} {value!r}. Choose one of: {', '.join(choices)}.")
