"""From a stored reply to an answer and a status. Nothing scored is stored, so any release can re-score."""

from vpt.answers import exact_answer, read_answer
from vpt.results.reply import MAX_REPLY_CHARACTERS, Reply

SCORINGS = ("careful", "exact")


def score(
    reply: Reply, options: tuple[str, ...], scoring: str = "careful", prompt: str = ""
) -> tuple[str | None, str, str | None]:
    """The option that a reply names, if any; its status (answered, invalid or failed); the rule that read it.

    Give the trial's `prompt` to agree with the results table on a reply that tells of two points of view.
    """
    if reply.text is None:
        return None, "failed", None
    if reply.ending == "refused" or len(reply.text) > MAX_REPLY_CHARACTERS:
        return None, "invalid", "no answer"
    # A reply that was cut off has not reached its conclusion, so what it mentions on the way is no answer.
    if scoring == "careful" and reply.ending != "truncated":
        answer, rule = read_answer(reply.text, options, prompt)
    else:
        answer = exact_answer(reply.text, options)
        rule = "no answer" if answer is None else "bare"
    return answer, "invalid" if answer is None else "answered", rule
