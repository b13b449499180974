"""Folders of vision models with a few random weights, and SmolVLM's real tokenizer."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from vpt.query.models import DEFAULT_LOCAL

needs_torch = pytest.mark.skipif(not find_spec("transformers"), reason="needs `make setup EXTRAS=local`")


def linked(folder, *patterns):
    """A real model's files in a folder of the test's. Only the weights are not copies."""
    from huggingface_hub import snapshot_download

    source = Path(snapshot_download(DEFAULT_LOCAL, allow_patterns=["*.json", "*.txt", *patterns]))
    for file in (*source.glob("*.json"), *source.glob("*.txt")):
        shutil.copy(file, folder)
    for pattern in patterns:
        for file in source.glob(pattern):
            (folder / file.name).symlink_to(file)
    return folder


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def smolvlm(folder):
    """A model of SmolVLM's kind that sees 128 pixels a side."""
    import torch
    import transformers

    linked(folder)
    edit(
        folder / "preprocessor_config.json", size={"longest_edge": 128}, max_image_size={"longest_edge": 128}
    )
    edit(folder / "processor_config.json", image_seq_len=4)
    config = transformers.AutoConfig.from_pretrained(folder)
    for part in (config.text_config, config.vision_config):
        part.update({"num_hidden_layers": 2, "hidden_size": 18, "intermediate_size": 8})
    config.vision_config.update({"num_attention_heads": 1, "image_size": 128})
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.5)  # large enough for every input to matter
    model.generation_config = transformers.GenerationConfig(eos_token_id=2, repetition_penalty=1.05)
    model.save_pretrained(folder)
    return folder


def llava(folder, wiped_after=None):
    """A LLaVA of four layers, whose one image token is a random projection of 32 by 32 pixels.

    The layer after `wiped_after` adds so large a number to every state that all else is rounded away.
    """
    import torch
    import transformers

    real = transformers.AutoProcessor.from_pretrained(DEFAULT_LOCAL)
    pictures = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    transformers.LlavaProcessor(
        pictures,
        real.tokenizer,
        patch_size=32,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=real.chat_template,
    ).save_pretrained(folder)
    small = {"hidden_size": 96, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(
            **small, num_hidden_layers=1, image_size=32, patch_size=32
        ),
        text_config=transformers.LlamaConfig(
            **small, num_hidden_layers=4, vocab_size=len(real.tokenizer), mlp_bias=True
        ),
        image_token_index=real.tokenizer.convert_tokens_to_ids("<image>"),
        vision_feature_layer=-1,
    )
    torch.manual_seed(0)
    model = transformers.LlavaForConditionalGeneration(config)
    if wiped_after is not None:
        torch.nn.init.constant_(model.get_decoder().layers[wiped_after].mlp.down_proj.bias, 1e12)
    model.save_pretrained(folder)
    return folder
