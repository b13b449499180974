"""A Hugging Face vision model, run in this process."""

import hashlib
import io
import re
import sys
import time
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.query.catalogue import FREE, Price
from vpt.query.tool_loop import AMPLE_TOKENS, needs_room
from vpt.results.reply import Reply
from vpt.tasks.trial import Trial

try:
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
except ImportError:
    raise VptError(
        "local: models need torch and transformers. Run `make setup EXTRAS=local`, "
        "or install vpt with its `local` extra."
    ) from None

MAX_TOKENS = 256
# A prompt's start can be reused only where positions simply count tokens. Qwen-VL's, for one, do not.
_REUSES_PREFIX = {"idefics3", "smolvlm"}
_WEIGHTS = {".json", ".safetensors", ".bin"}
_WORDING = (
    "*.jinja",
    "additional_chat_templates/*.jinja",
    "merges.txt",
    "vocab.txt",
    "*.model",
    "*.tiktoken",
)


class LocalModel:
    source, code = "measured", ""
    price: Price | None = FREE

    def __init__(
        self, location: str, max_tokens: int | None = None, temperature: float | None = None
    ) -> None:
        """`location` is a folder, or a hub name with an optional @revision."""
        self.name = f"local:{location if Path(location).is_dir() else location.partition('@')[0]}"
        self.max_tokens = max_tokens or MAX_TOKENS
        self.may_raise_limit = max_tokens is None
        self._temperature = temperature
        self._location, self.revision = _resolve(location)
        self._device, self._dtype = _hardware()
        self._last: tuple[list[int], bytes | None, Any] = ([], None, None)

    def settings(self, task: str) -> dict[str, Any]:
        """Greedy, unless the task's paper samples or the user asks to."""
        sampling = dict(tasks.declared(task).sampling)
        temperature = self._temperature
        if temperature is None:
            temperature = 1.0 if sampling else 0.0
        return {
            "protocol": "direct",
            "revision": self.revision,
            "dtype": str(self._dtype).removeprefix("torch."),
            "temperature": temperature,
            **(sampling if temperature else {}),
        }

    def ask(self, trial: Trial) -> Reply:
        processor, model = self._loaded
        started = time.perf_counter()
        picture, limit = tasks.picture(trial), self.max_tokens

        def is_at_limit(tokens: Any, *_: Any, **__: Any) -> Any:
            nonlocal limit
            if (written := tokens.shape[1] - len(prompt)) == limit and self.may_raise_limit:
                so_far = Reply(
                    processor.decode(tokens[0, len(prompt) :]), ending="truncated", max_tokens=limit
                )
                limit += MAX_TOKENS * needs_room(so_far)
            return torch.tensor([written >= limit], device=tokens.device)

        try:
            inputs = processor.apply_chat_template(
                _messages(trial, picture),
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self._device, dtype=self._dtype)
            prompt = inputs["input_ids"][0].tolist()
            torch.manual_seed(zlib.crc32(trial.trial_id.encode()))
            with torch.inference_mode():
                output = model.generate(
                    **self._skipping_known_start(dict(inputs), prompt, picture),
                    **self._decoding(trial.task),
                    max_new_tokens=max(limit, AMPLE_TOKENS),
                    stopping_criteria=[is_at_limit],
                    return_dict_in_generate=True,
                )
        except Exception as error:  # a model's own code and template may raise anything
            advice = "Use an instruction-tuned vision model."
            raise explained(error, f"{self._location} could not answer {trial.trial_id}", advice) from error
        if model.config.model_type in _REUSES_PREFIX:
            self._last = (prompt, picture, output.cache)
        new = output.sequences[0, len(prompt) :].tolist()
        stops = model.generation_config.eos_token_id
        stopped = new[-1] in (stops if isinstance(stops, list) else [stops])
        return Reply(
            text=processor.decode(new, skip_special_tokens=True),
            ending="" if stopped or len(new) < limit else "truncated",
            model_version=self.revision,
            input_tokens=len(prompt),
            output_tokens=len(new),
            max_tokens=limit,
            seconds=round(time.perf_counter() - started, 3),
        )

    def _decoding(self, task: str) -> dict[str, Any]:
        settings = self.settings(task)
        if not settings["temperature"]:
            return {"do_sample": False}
        top_p = settings.get("top_p", 1.0)
        return {"do_sample": True, "temperature": settings["temperature"], "top_p": top_p, "top_k": 0}

    def _skipping_known_start(
        self, inputs: dict[str, Any], prompt: list[int], picture: bytes | None
    ) -> dict[str, Any]:
        """Trials share a system prompt, and often a picture, with the one before: most of a CPU's work."""
        before, picture_before, cache = self._last
        self._last = ([], None, None)  # generating changes the cache
        if cache is None:
            return inputs
        pairs = enumerate(zip(prompt[:-1], before, strict=False))
        known = next((i for i, (a, b) in pairs if a != b), min(len(prompt) - 1, len(before)))
        image_token = self._loaded[1].config.image_token_id
        if image := [i for i, token in enumerate(prompt) if token == image_token]:
            if picture == picture_before and known > image[-1]:
                inputs = {name: inputs[name] for name in ("input_ids", "attention_mask")}
            else:
                known = min(known, image[0])
        if not known:
            return inputs
        cache.crop(known - cache.get_seq_length())
        return inputs | {"cache": cache}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """Loaded at the first question, so that a finished run or a dry run downloads no weights."""
        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        revision = {} if Path(self._location).is_dir() else {"revision": self.revision}
        try:
            processor = transformers.AutoProcessor.from_pretrained(self._location, **revision)
            # torchvision resizes a little differently, and a reply must not depend on what is installed.
            processor.image_processor = transformers.AutoImageProcessor.from_pretrained(
                self._location, backend="pil", **revision
            )
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                self._location, dtype=self._dtype, **revision
            ).to(self._device)
        except Exception as error:  # these libraries' errors share no base class
            advice = "Choose an image-text-to-text model that transformers supports, with all of its files."
            raise explained(error, f"Cannot load {self._location} as a vision model", advice) from error
        # A model card's own decoding, such as a repetition penalty, is no setting of ours.
        card = model.generation_config.to_diff_dict()
        tokens = {name: value for name, value in card.items() if name.endswith("_token_id")}
        model.generation_config = transformers.GenerationConfig(**tokens)
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False  # 17 enlarged tiles add time, not detail
        return processor, model


def _messages(trial: Trial, picture: bytes | None) -> list[dict[str, Any]]:
    """The picture comes first, as in these models' training: after it, small ones lose the question."""
    content: list[dict[str, Any]] = [{"type": "text", "text": trial.prompt}]
    if picture:
        content.insert(0, {"type": "image", "image": Image.open(io.BytesIO(picture)).convert("RGB")})
    system = [{"role": "system", "content": [{"type": "text", "text": trial.system}]}]
    return [*(system if trial.system else []), {"role": "user", "content": content}]


def _resolve(location: str) -> tuple[str, str]:
    """Where the model is, and exactly which one: a hub commit, or a hash of a folder's files."""
    if (Path(location) / "config.json").is_file():
        return location, revision_of(Path(location))
    name, _, revision = location.partition("@")
    try:
        return name, Path(hf_hub_download(name, "config.json", revision=revision or None)).parent.name
    except Exception as error:  # the hub client's errors share no base class
        raise VptError(
            f"Unknown model {location!r}: it is not a model folder, and Hugging Face did not supply it "
            f"({type(error).__name__}). Check the name and the network; for a gated model, set HF_TOKEN."
        ) from None


def revision_of(folder: Path) -> str:
    """A hash of the weights and configuration; then "+" and one of any chat template and vocabulary."""
    weights = [file for file in folder.iterdir() if file.suffix in _WEIGHTS]
    wording = [file for pattern in _WORDING for file in folder.glob(pattern)]
    return f"sha256:{_hash(weights)}+{_hash(wording)[:8]}" if wording else f"sha256:{_hash(weights)}"


def _hash(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, files)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def explained(error: Exception, what_failed: str, advice: str) -> VptError:
    """Tells this machine's faults from the model's, for which `advice` is. transformers wraps its errors."""
    cause = error.__cause__ or error
    said = (str(cause).strip() or type(cause).__name__).splitlines()[0][:300].rstrip(".")
    if isinstance(cause, MemoryError) or re.search(r"(?i)out of memory|allocate memory|enough memory", said):
        return VptError(f"Out of memory. {what_failed}: {said}. Choose a smaller model, or a larger machine.")
    if isinstance(error, ImportError) or "torchvision" in said.lower():
        advice = (
            "A package is missing, or does not match torch. Install it, or run `make setup EXTRAS=local`."
        )
    return VptError(f"{what_failed}: {said}. {advice}")


def _hardware() -> tuple[str, Any]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    # bfloat16 is twice as fast on a processor that has it, and four times slower on one that does not.
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return "cpu", torch.bfloat16 if native else torch.float32
