"""`local:` against a plain transformers loop over the same trials, in trials a second.

python benchmarks/local.py [MODEL]     (needs the `local` extra)

Both draw their pictures, and use the same precision and no image splitting. Ours also loads the model and
stores its replies. The plain loop generates one trial at a time, and scores each option in a pass of its own.
"""

import io
import json
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

import vpt
from vpt import tasks
from vpt.query.checkpoint import Checkpoint
from vpt.query.models import DEFAULT_LOCAL

NAME = sys.argv[1] if sys.argv[1:] else DEFAULT_LOCAL
DTYPE = Checkpoint(NAME).dtype
processor = AutoProcessor.from_pretrained(NAME, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(NAME, dtype=DTYPE, device_map="auto")


def inputs_of(trial: tasks.Trial, reply: str | None = None) -> Any:
    content: list[dict] = [{"type": "text", "text": trial.prompt}]
    if picture := tasks.picture(trial):
        content.insert(0, {"type": "image", "image": Image.open(io.BytesIO(picture)).convert("RGB")})
    messages = [{"role": "system", "content": [{"type": "text", "text": trial.system}]}]
    messages.append({"role": "user", "content": content})
    if reply:
        messages.append({"role": "assistant", "content": [{"type": "text", "text": reply}]})
    ending = {"continue_final_message": True} if reply else {"add_generation_prompt": True}
    inputs = processor.apply_chat_template(
        messages, tokenize=True, return_dict=True, return_tensors="pt", **ending
    )
    return inputs.to(model.device, dtype=DTYPE)


def generate(trial: tasks.Trial) -> str:
    inputs = inputs_of(trial)
    output = model.generate(**inputs, do_sample=False, max_new_tokens=256)
    return processor.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def likeliest(trial: tasks.Trial) -> str:
    start = inputs_of(trial)["input_ids"].shape[1]

    def log_probability(option: str) -> float:
        inputs = inputs_of(trial, option)
        tokens = inputs["input_ids"][0, start:]
        logits = model(**inputs, logits_to_keep=len(tokens) + 1).logits[0, :-1].float()
        return logits.log_softmax(-1).gather(1, tokens[:, None]).sum().item()

    return max(trial.options, key=log_probability)


@torch.inference_mode()
def race(task: str, limit: int, protocol: str, plain: Callable[[tasks.Trial], str]) -> dict[str, float]:
    started = time.perf_counter()
    replies = [plain(tasks.make_trial(key)) for key in tasks.select(task, limit=limit)]
    halfway = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        vpt.run(f"local:{NAME}", task=task, limit=limit, protocol=protocol, results=folder)
        ours, theirs = limit / (time.perf_counter() - halfway), limit / (halfway - started)
        same = (vpt.load_results(folder)["reply"] == replies).mean()
    figures = {"vpt": ours, "plain": theirs, "ratio": ours / theirs, "same_replies": same}
    return {name: round(value, 2) for name, value in figures.items()}


if __name__ == "__main__":
    generate(tasks.make_trial(tasks.select("rotating", seed=1, limit=1)[0]))  # the first pass is slow
    figures = {
        "rotating, direct": race("rotating", 72, "direct", generate),
        "director, likelihood": race("director", 6, "likelihood", likeliest),
    }
    print(json.dumps(figures, indent=1))
