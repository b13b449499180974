"""Fine-tunes a vision model with TRL, on a folder from `vpt stimuli --format trl`.

    python examples/train.py ROWS OUT [--steps 800] [--grpo] [--shortcuts]
    vpt run --model local:OUT --label tuned

It needs vpt's `local` and `train` extras. The vision encoder and the vocabulary are frozen, which makes a
processor enough for a small model. Pictures are not split into tiles, as when vpt asks.
"""

import argparse

import torch
import trl.trainer.utils
from datasets import load_dataset
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.modeling_outputs import BaseModelOutputWithPooling
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import vpt

FROZEN = ("vision", "embed_tokens", "lm_head")


def take_shortcuts(model: torch.nn.Module) -> None:
    """Halves SmolVLM's work on a processor, for the same loss. It keeps 3 MB for each picture."""
    trl.trainer.utils._use_triton = lambda device: True  # so TRL scores only the completion, as on a GPU
    encode, kept = model.model.vision_model.forward, {}

    def encode_once(pixel_values: torch.Tensor, **_: object) -> BaseModelOutputWithPooling:
        keys = [hash(picture.float().numpy().tobytes()) for picture in pixel_values]
        for key, picture in zip(keys, pixel_values, strict=True):
            if key not in kept:
                kept[key] = encode(picture[None]).last_hidden_state
        return BaseModelOutputWithPooling(last_hidden_state=torch.cat([kept[key] for key in keys]))

    model.model.vision_model.forward = encode_once


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", help="the folder of training data")
    parser.add_argument("out", help="a folder for the tuned model")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--steps", type=int, default=800, help="of four rows, or with --grpo of four replies")
    parser.add_argument("--rate", type=float, default=1e-4, help="the peak learning rate")
    parser.add_argument("--grpo", action="store_true", help="learn from vpt.reward, not from the completions")
    parser.add_argument("--shortcuts", action="store_true", help="for SmolVLM on a processor")
    args = parser.parse_args(arguments)

    rows = load_dataset("imagefolder", data_dir=args.rows, split="train")
    processor = AutoProcessor.from_pretrained(args.model)
    processor.image_processor.do_image_splitting = False
    model = AutoModelForImageTextToText.from_pretrained(args.model, dtype=torch.float32)
    for name, weights in model.named_parameters():
        if any(part in name for part in FROZEN):
            weights.requires_grad_(False)
    if args.shortcuts:
        take_shortcuts(model)

    has_gpu = torch.cuda.is_available()
    settings = {
        "output_dir": args.out,
        "max_steps": args.steps,
        "per_device_train_batch_size": 4,
        "learning_rate": args.rate,
        "warmup_steps": args.steps // 20,
        "bf16": torch.cuda.is_bf16_supported() if has_gpu else torch.cpu._is_avx512_bf16_supported(),
        "use_cpu": not has_gpu,
        "activation_checkpointing": False,
        "logging_steps": 25,
        "save_strategy": "no",
        "report_to": "none",
    }
    if args.grpo:
        config = GRPOConfig(**settings, num_generations=4, max_completion_length=128)
        trainer = GRPOTrainer(model, vpt.reward, config, rows, processing_class=processor)
    else:
        config = SFTConfig(**settings, max_length=None)  # cutting a row short would drop its answer
        trainer = SFTTrainer(model, config, train_dataset=rows, processing_class=processor)
    trainer.train()
    trainer.save_model(args.out)


if __name__ == "__main__":
    main()
