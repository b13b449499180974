"""The real SmolVLM-256M: in this process, and behind a real `transformers serve`."""

import io
import json
import math
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from PIL import Image

import vpt
from tests import tiny_models
from tests.tiny_models import edit, linked
from vpt import tasks
from vpt.cli import main
from vpt.paths import DATA
from vpt.query.models import DEFAULT_LOCAL
from vpt.results.reply import Reply

pytestmark = tiny_models.needs_torch
# Each model gets a process. Forked, as is Linux's default, it need not import torch and transformers again.
SERVE = """
import multiprocessing
from transformers.cli.transformers import app
multiprocessing.get_context = lambda *_: multiprocessing
app()
"""


def plain_inputs(folder, trial, reply=None):
    """The trial as transformers takes it, without any of our code."""
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(folder)
    processor.image_processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    processor.image_processor.do_image_splitting = False
    image = [Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB")] if trial.file_name else None
    mark = "<image>" if image else " "
    text = f"<|im_start|>System: {trial.system}<end_of_utterance>\nUser:{mark}{trial.prompt}"
    text += f"<end_of_utterance>\nAssistant:{f' {reply}' if reply else ''}"
    return processor(text=text, images=image, return_tensors="pt")


@pytest.fixture
def folder(tmp_path_factory):
    """A real model's folder, without its weights."""
    return linked(tmp_path_factory.mktemp("model"))


def test_the_local_model_reads_a_symbol_and_repeats_its_recorded_replies(float32, tmp_path):
    assert vpt.run("local", task="rotating", sets="control_1", limit=2, results=tmp_path).complete
    table = vpt.load_results(tmp_path)
    assert table.correct[0]
    assert (set(table.model), len(table.model_version[0])) == ({f"local:{DEFAULT_LOCAL}"}, 40)
    recorded = vpt.load_results(next(DATA.glob("recorded/rotating.*")))
    same_settings = table.merge(recorded, on=["trial_id", "model_name", "settings"])
    assert list(same_settings.reply_x) == list(same_settings.reply_y) == list(table.reply)


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    return tiny_models.llava(tmp_path_factory.mktemp("llava"))


@pytest.mark.parametrize("kind", ["tiny", "llava"])
def test_no_reply_depends_on_its_batch(kind, request, float32, tmp_path):
    """Prompts differ in length, two tasks are greedy and one samples, and some trials have no picture."""
    chosen = {"task": list(tasks.TASKS), "limit": 12, "max_tokens": 4}
    for size in (1, 12):
        vpt.run(
            f"local:{request.getfixturevalue(kind)}", concurrency=size, results=tmp_path / str(size), **chosen
        )
    columns = ["trial_id", "reply", "ending", "input_tokens", "output_tokens"]
    alone, together = (vpt.load_results(tmp_path / size)[columns] for size in ("1", "12"))
    assert alone.equals(together) and alone.reply.nunique() > 4


@pytest.mark.parametrize("kind", ["tiny", "llava"])
def test_option_probabilities_are_those_of_a_plain_pass_for_each(kind, request, float32, tmp_path):
    import torch
    import transformers

    folder = request.getfixturevalue(kind)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    asked = {"protocol": "likelihood", "results": tmp_path}
    vpt.run(
        f"local:{folder}", task="rotating", sets=["control_1", "test_1"], questions="visual", limit=2, **asked
    )
    vpt.run(f"local:{folder}", task="director", questions="ascii", limit=1, **asked)
    table = vpt.load_results(tmp_path)
    assert {"6", "CANNOT SEE", "D4"} <= set("|".join(table.options).split("|"))
    for row in table.itertuples():
        trial = tasks.make_trial(row.trial_id)
        start, found = plain_inputs(folder, trial)["input_ids"].shape[1], json.loads(row.probabilities)
        for option in trial.options[:: 1 + len(trial.options) // 4]:
            inputs = plain_inputs(folder, trial, option)
            with torch.no_grad():
                logs = model(**inputs, use_cache=False).logits[0, start - 1 : -1].log_softmax(-1)
            expected = logs.gather(1, inputs["input_ids"][0, start:, None]).sum().item()
            assert math.log(found[option] * row.option_mass) == pytest.approx(expected, abs=1e-3)
        assert row.reply == max(found, key=found.get)


def test_the_likeliest_option_is_the_real_models_bare_reply(tmp_path):
    """Its recorded greedy replies to these two trials are "n" and "LEFT"."""
    vpt.run("local", task="rotating", sets="test_2", limit=2, protocol="likelihood", results=tmp_path)
    table = vpt.load_results(tmp_path)
    recorded = vpt.load_results(DATA / "recorded/rotating.csv.gz").merge(table[["trial_id", "model_name"]])
    assert list(table.reply) == list(recorded.reply.str.strip()) and (table.option_mass > 0.5).all()


@pytest.mark.parametrize(
    ("thought", "max_tokens", "ending"),
    [
        ("<think>" + "Hm, no. " * 16, None, ""),
        ("<think>" + "Hm, no. " * 16, 64, "truncated"),
        ("Hm, no. " * 16, None, "truncated"),
    ],
    ids=["thought", "user's limit", "loop"],
)
def test_a_thought_gets_room_and_no_penalty_of_the_model_card(
    thought, max_tokens, ending, tiny, float32, tmp_path, monkeypatch
):
    """A tiny model of SmolVLM's kind is made to prefer, by a hair, a reply that repeats its words."""
    import torch
    import transformers
    from tokenizers import Tokenizer

    monkeypatch.setattr("vpt.query.local.MAX_TOKENS", 64)
    model = transformers.AutoModelForImageTextToText.from_pretrained(tiny)
    script = iter([*Tokenizer.from_file(str(tiny / "tokenizer.json")).encode(f"{thought}</think>6").ids, 2])

    def scripted(_, __, logits):
        logits = torch.full_like(logits, 9.9)
        logits[..., next(script)] = 10
        return logits

    model.lm_head.register_forward_hook(scripted)
    loader = transformers.AutoModelForImageTextToText
    monkeypatch.setattr(loader, "from_pretrained", lambda *_, dtype, **__: model.to(dtype))
    vpt.run(f"local:{tiny}", task="rotating", limit=1, max_tokens=max_tokens, results=tmp_path)
    (row,) = vpt.load_results(tmp_path).itertuples()
    assert (row.ending, row.answer == "6") == (ending, not ending)
    assert f"{thought}</think>6".startswith(row.reply)


def test_a_folder_that_holds_no_vision_model(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(vpt.VptError, match="as a vision model"):
        vpt.run(f"local:{tmp_path}", limit=1, results=tmp_path / "results")


def test_a_model_that_needs_torchvision(tmp_path):
    chosen = {"task": "rotating", "sets": "control_1", "limit": 1, "max_tokens": 16, "results": tmp_path}
    assert vpt.run("local:HuggingFaceTB/SmolVLM2-256M-Video-Instruct", **chosen).complete
    assert vpt.load_results(tmp_path).correct[0]


def test_the_example_function_gives_the_recorded_reply(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    monkeypatch.setattr(sys, "path", list(sys.path))
    flags = ["--task", "rotating", "--limit", "1", "--results", str(tmp_path)]
    assert main(["run", "--model", "python:own_model:answer", *flags]) == 0
    sys.modules.pop("own_model").load.cache_clear()
    (row,) = vpt.load_results(tmp_path).itertuples()
    recorded = vpt.load_results(next(DATA.glob("recorded/rotating.*"))).set_index(["model_name", "trial_id"])
    assert row.reply == recorded.reply[f"local:{DEFAULT_LOCAL}", row.trial_id]


@pytest.mark.parametrize("stage", ["loading", "answering"])
def test_a_failed_allocation_is_called_that(stage, tiny, tmp_path, monkeypatch):
    import torch
    import transformers

    def allocate(*_, **__):
        return torch.empty(2**58, dtype=torch.uint8)

    def stand_in(*_, **__):
        model = transformers.Idefics3ForConditionalGeneration.from_pretrained(tiny)
        model.generate = allocate
        return model

    loader = allocate if stage == "loading" else stand_in
    monkeypatch.setattr(transformers.AutoModelForImageTextToText, "from_pretrained", loader)
    with pytest.raises(vpt.VptError, match=r"Out of memory.*smaller model"):
        vpt.run(f"local:{tiny}", limit=1, results=tmp_path)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ImportError("\nSmolVLMVideoProcessor requires the Torchvision library but"), "Torchvision.*Install"),
        (RuntimeError("operator torchvision::nms does not exist"), "does not match torch"),
        (
            ImportError("Package `num2words` is required to run SmolVLM processor."),
            "num2words.*Install",
        ),
    ],
)
def test_a_missing_package_is_not_blamed_on_the_model(error, message, folder, tmp_path, monkeypatch):
    import transformers

    def fail(*_, **__):
        raise ModuleNotFoundError("Could not import module 'Processor'.") from error

    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", fail)
    with pytest.raises(vpt.VptError, match=message) as stop:
        vpt.run(f"local:{folder}", limit=1, results=tmp_path)
    assert "Choose" not in str(stop.value)


@pytest.fixture
def replies_asked(tmp_path, monkeypatch):
    """Runs a folder that holds no weights, and counts the trials that had to be asked."""
    from vpt.query.local import LocalModel

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        LocalModel,
        "ask_together",
        lambda self, trials: [Reply("6", model_version=self.checkpoint.revision)] * len(trials),
    )
    Path("m/additional_chat_templates").mkdir(parents=True)
    Path("m/config.json").write_text("{}")
    Path("m/chat_template.jinja").write_text("first")
    return lambda **more: 2 - vpt.run("local:m", task="rotating", limit=2, **more).already_stored


@pytest.mark.parametrize("name", ["chat_template.jinja", "additional_chat_templates/a.jinja", "merges.txt"])
def test_an_edited_template_or_vocabulary_is_another_revision(name, replies_asked):
    assert replies_asked() == 2
    Path("m/README.md").write_text("no part of the model")
    assert replies_asked() == 0
    Path("m", name).write_text("second")
    assert replies_asked() == 2
    assert vpt.load_results("results").model_version.nunique() == 2


@pytest.mark.parametrize("label", [None, "mine"])
def test_a_run_stored_with_no_hash_of_its_template_is_not_asked_again(label, replies_asked, monkeypatch):
    with monkeypatch.context() as patch:  # what release a7c8c4d made of this folder
        patch.setattr("vpt.query.checkpoint.revision_of", lambda folder: "sha256:c74f3008fdd2f7c5")
        assert replies_asked() == 2
    assert [replies_asked(label=label), replies_asked(label=label)] == [0, 0]
    Path("m/chat_template.jinja").write_text("second")
    assert replies_asked() == 2


@pytest.fixture
def served(tmp_path, tmp_path_factory):
    from vpt.query.checkpoint import _hardware

    folder = linked(tmp_path_factory.mktemp("served"), "*.safetensors")
    edit(folder / "preprocessor_config.json", do_image_splitting=False)
    quickest = str(_hardware()[1]).removeprefix("torch.")
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    serve = [sys.executable, "-c", SERVE, "serve", "--device", "cpu"]
    with (tmp_path / "log").open("w") as log:
        flags = ["--host", "127.0.0.1", "--port", str(port), "--dtype", quickest]
        one_thread = {"OMP_NUM_THREADS": "1"}  # OpenMP's threads do not survive a fork
        process = subprocess.Popen([*serve, *flags], env=os.environ | one_thread, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert process.poll() is None, (tmp_path / "log").read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.5)
        yield str(folder), f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_run_against_transformers_serve(served, tmp_path):
    model, url = served
    flags = f"--task rotating --set control_1 --limit 1 --max-tokens 24 --temperature 0 --results {tmp_path}"
    for protocol in ("direct", "tools"):
        assert main(["run", "--model", model, "--base-url", url, "--protocol", protocol, *flags.split()]) == 0
    table = vpt.load_results(tmp_path)
    assert (len(table), table.answer[0]) == (2, table.target[0])
    assert (table.input_tokens > 200).all()
    blind = {"task": "rotating", "protocol": "direct", "max_tokens": 8, "concurrency": 1}
    with pytest.raises(vpt.VptError, match="picture does not reach the model"):
        vpt.run("HuggingFaceTB/SmolLM2-135M-Instruct", base_url=url, results=tmp_path / "blind", **blind)
    assert vpt.load_results(tmp_path / "blind").empty
