"""A transformers model as a function. It needs vpt's `local` extra.

From this folder:  vpt run --model python:own_model:answer --label smolvlm --task rotating --limit 9
Or, for one or more checkpoints:  python own_model.py checkpoints/step-2000 checkpoints/step-4000
"""

import sys
from functools import lru_cache, partial
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

import vpt

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@lru_cache(maxsize=1)  # at the first question, so that a finished run loads nothing
def load(checkpoint: str) -> tuple[Any, Any]:
    processor = AutoProcessor.from_pretrained(checkpoint, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype=torch.float32, device_map="auto")
    return processor, model


def answer(question: Any, checkpoint: str = MODEL) -> str:
    """`question` has `trial_id`, `image`, `system`, `prompt` and `options`. vpt reads the raw reply."""
    processor, model = load(checkpoint)
    content = [{"type": "text", "text": question.prompt}]
    if question.image is not None:
        content.insert(0, {"type": "image", "image": question.image})
    messages = [{"role": "user", "content": content}]
    if question.system:
        messages.insert(0, {"role": "system", "content": [{"type": "text", "text": question.system}]})
    inputs = processor.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    ).to(model.device)
    output = model.generate(**inputs, do_sample=False, max_new_tokens=256)
    return processor.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


if __name__ == "__main__":
    for checkpoint in sys.argv[1:] or [MODEL]:
        print(vpt.run(partial(answer, checkpoint=checkpoint), name=checkpoint, task="rotating", limit=9))
