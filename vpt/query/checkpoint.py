"""A Hugging Face vision model's files: which ones they are, loading them, and a trial as their inputs."""

import hashlib
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.trial import Trial

try:
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
    from transformers.modeling_outputs import BaseModelOutputWithPooling
except ImportError:
    raise VptError(
        "local: models need torch and transformers. Run `make setup EXTRAS=local`, "
        "or install vpt with its `local` extra."
    ) from None

# These need nothing of a picture but its features, which can then be kept. Qwen-VL, for one, needs more.
_KEEPS_FEATURES = {"idefics3", "smolvlm"}
_BLANK = Image.new("RGB", (4, 4))
_SMALLER = "Lower --concurrency, which is the batch size; or choose a smaller model, or a larger machine."
_WEIGHTS = {".json", ".safetensors", ".bin"}
_WORDING = (
    "*.jinja",
    "additional_chat_templates/*.jinja",
    "merges.txt",
    "vocab.txt",
    "*.model",
    "*.tiktoken",
)


class Checkpoint:
    """Loads at first use, so that a finished run or a dry run downloads no weights."""

    def __init__(self, location: str) -> None:
        """`location` is a folder, or a hub name with an optional @revision."""
        self.location, self.revision = _resolve(location)
        self.device, self.dtype = _hardware()
        # A picture is often asked several questions, and reading it is most of a processor's work.
        self._features = lru_cache(maxsize=128)(self._read_picture)

    @cached_property
    def processor(self) -> Any:
        with self._loading() as revision:
            processor = transformers.AutoProcessor.from_pretrained(self.location, **revision)
            # torchvision resizes a little differently, and a reply must not depend on what is installed.
            processor.image_processor = transformers.AutoImageProcessor.from_pretrained(
                self.location, backend="pil", **revision
            )
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False  # 17 enlarged tiles add time, not detail
        processor.tokenizer.padding_side = "left"
        return processor

    @cached_property
    def model(self) -> Any:
        with self._loading() as revision:
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                self.location, dtype=self.dtype, device_map=self.device, **revision
            )
        # A model card's own decoding, such as a repetition penalty, is no setting of ours.
        card = model.generation_config.to_diff_dict()
        tokens = {name: value for name, value in card.items() if name.endswith("_token_id")}
        model.generation_config = transformers.GenerationConfig(**tokens)
        return model

    def inputs(self, trials: Sequence[Trial]) -> dict[str, Any]:
        """Gives the model's arguments for a batch, in which every trial has a picture or none has."""
        pictures = [tasks.picture(trial) for trial in trials]
        keeps = bool(pictures[0]) and self.model.config.model_type in _KEEPS_FEATURES
        # Where features are kept, a blank gives the same tokens, and saves resizing the picture again.
        images = [_BLANK if keeps else picture and _opened(picture) for picture in pictures]
        inputs = self.processor.apply_chat_template(
            list(map(_messages, trials, images)),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True} | ({"do_resize": False} if keeps else {}),
        ).to(self.model.device, dtype=self.dtype)
        if not keeps:
            return dict(inputs)
        features = BaseModelOutputWithPooling(pooler_output=list(map(self._features, pictures)))
        words = {name: inputs[name] for name in ("input_ids", "attention_mask")}
        return words | {"mm_encoder_outputs": {"image": features}}

    def _read_picture(self, picture: bytes) -> Any:
        pixels = self.processor.image_processor([[_opened(picture)]], return_tensors="pt").to(
            self.model.device
        )
        read = self.model.get_image_features(pixels["pixel_values"], pixels["pixel_attention_mask"])
        return read.pooler_output[0]

    @contextmanager
    def answering(self, trial: Trial) -> Iterator[None]:
        """Runs the model without gradients, and explains whatever it raises."""
        _ = self.processor, self.model
        try:
            with torch.inference_mode():
                yield
        except VptError:
            raise
        except Exception as error:  # a model's own code and template may raise anything
            advice = "Use an instruction-tuned vision model."
            raise explained(error, f"{self.location} could not answer {trial.trial_id}", advice) from error

    @contextmanager
    def _loading(self) -> Iterator[dict[str, str]]:
        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        try:
            yield {} if Path(self.location).is_dir() else {"revision": self.revision}
        except Exception as error:  # these libraries' errors share no base class
            advice = "Choose an image-text-to-text model that transformers supports, with all of its files."
            raise explained(error, f"Cannot load {self.location} as a vision model", advice) from error


def _messages(trial: Trial, image: Any) -> list[dict[str, Any]]:
    """The picture comes first, as in these models' training: after it, small ones lose the question."""
    content: list[dict[str, Any]] = [{"type": "text", "text": trial.prompt}]
    if image:
        content.insert(0, {"type": "image", "image": image})
    system = [{"role": "system", "content": [{"type": "text", "text": trial.system}]}]
    return [*(system if trial.system else []), {"role": "user", "content": content}]


def _opened(picture: bytes) -> Image.Image:
    return Image.open(io.BytesIO(picture)).convert("RGB")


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
        return VptError(f"Out of memory. {what_failed}: {said}. {_SMALLER}")
    if isinstance(error, ImportError) or "torchvision" in said.lower():
        advice = (
            "A package is missing, or does not match torch. Install it, or run `make setup EXTRAS=local`."
        )
    return VptError(f"{what_failed}: {said}. {advice}")


def _hardware() -> tuple[str, Any]:
    """Gives the `device_map`, by which a large model is spread over the GPUs, and the precision."""
    if torch.cuda.is_available():
        return "auto", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    if torch.backends.mps.is_available():
        return "mps", torch.float16
    # bfloat16 is twice as fast on a processor that has it, and four times slower on one that does not.
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return "cpu", torch.bfloat16 if native else torch.float32
