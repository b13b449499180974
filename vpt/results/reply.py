"""What comes back from asking one trial."""

from dataclasses import dataclass

MAX_REPLY_CHARACTERS = 1_000_000
TOO_LONG = f"The reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters."


@dataclass(frozen=True, slots=True)
class Reply:
    text: str | None  # raw and whole; None when no reply was had
    reasoning: str = ""
    # Empty when all went well. With text: refused, truncated, or unfinished (the loop's bound was reached).
    # Without: error, or timeout (a person gave no answer in time).
    ending: str = ""
    error: str = ""
    model_version: str = ""
    input_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    max_tokens: int | None = None
    cost: float | None = None  # US dollars
    seconds: float | None = None
    transcript: str = ""  # JSON: the model's turns, where `text` and `reasoning` are not all of them
