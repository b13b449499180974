"""Who counts as one person: all the sittings under one participant code, in capitals or not."""

from collections.abc import Iterable


def participants_of(models: Iterable[str]) -> dict[str, str]:
    """For each name such as `human:P01`, the person's code, as it was first spelt."""
    codes = {model: model.removeprefix("human:") for model in models}
    spellings: dict[str, str] = {}
    return {model: spellings.setdefault(code.lower(), code) for model, code in codes.items()}
