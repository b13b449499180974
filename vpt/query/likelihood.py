"""The probability that a local model's reply begins with each whole option."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from vpt.query.checkpoint import Checkpoint, torch

Tokens = tuple[int, ...]
_EXACT_LOGITS = 64


def option_probabilities(
    checkpoint: Checkpoint, inputs: dict[str, Any], options: Sequence[str]
) -> dict[str, float]:
    """Scores every token of every option, for one trial's `inputs`. The prompt and picture are read once."""
    model, spelled = checkpoint.model, [_tokens(checkpoint.processor, option) for option in options]
    stems = sorted({tokens[:-1] for tokens in spelled if len(tokens) > 1})
    with model.get_output_embeddings().register_forward_hook(_in_full_precision):
        prompt = model(**inputs, use_cache=True, logits_to_keep=1)
        # The log probabilities of the token that follows each start of an option.
        after: dict[Tokens, Any] = {(): prompt.logits[0, -1].log_softmax(-1)}
        if stems:
            longest = max(map(len, stems))
            rows = torch.tensor([[*stem, *[stem[-1]] * (longest - len(stem))] for stem in stems])
            prompt.cache.reorder_cache(torch.zeros(len(stems), dtype=torch.long))  # a copy for each row
            further = model(input_ids=rows.to(model.device), cache=prompt.cache).logits.log_softmax(-1)
            for stem, steps in zip(stems, further, strict=True):
                after |= {stem[: n + 1]: steps[n] for n in range(len(stem))}
    found = {
        tokens: math.exp(sum(after[tokens[:n]][token].item() for n, token in enumerate(tokens)))
        for tokens in spelled
    }
    # A reply that goes on to "10" is not the option "1".
    for tokens in sorted(found, key=len, reverse=True):
        longer = [other for other in found if other != tokens and other[: len(tokens)] == tokens]
        found[tokens] = max(0.0, found[tokens] - sum(found[other] for other in longer))
    return {option: found[tokens] for option, tokens in zip(options, spelled, strict=True)}


@lru_cache(maxsize=256)
def _tokens(processor: Any, option: str) -> Tokens:
    """Spells an option as the chat template writes a reply: SmolVLM's, for one, begin with a space."""
    question, answer = (
        {"role": role, "content": [{"type": "text", "text": text}]}
        for role, text in (("user", "Which?"), ("assistant", option))
    )
    prompt = processor.apply_chat_template([question], add_generation_prompt=True)
    whole = processor.apply_chat_template([question, answer], continue_final_message=True)
    reply = whole.removeprefix(prompt) if whole.startswith(prompt) else option
    start, joined, alone = processor.tokenizer(
        [prompt, prompt + reply, reply], add_special_tokens=False
    ).input_ids
    return tuple(joined[len(start) :] if joined[: len(start)] == start else alone)


def _in_full_precision(head: Any, inputs: tuple[Any], logits: Any) -> Any:
    """Works out the largest logits again. Half precision rounds them to about 0.1, so options would tie."""
    logits = logits.float()
    if head.weight.is_meta or head.bias is not None:  # its weights are off the device, or not all of it
        return logits
    top = logits.topk(_EXACT_LOGITS).indices.to(head.weight.device)
    exact = head.weight[top].float() @ inputs[0].to(top.device).float().unsqueeze(-1)
    return logits.scatter(-1, top.to(logits.device), exact.squeeze(-1).to(logits.device))
