"""The real SmolVLM-256M: in this process, and behind a real `transformers serve`."""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from importlib.util import find_spec
from pathlib import Path

import pytest

import vpt
from vpt.cli import main
from vpt.paths import DATA
from vpt.query.models import DEFAULT_LOCAL

pytestmark = pytest.mark.skipif(not find_spec("transformers"), reason="needs `make setup EXTRAS=local`")


def test_the_local_model_reads_a_symbol_and_repeats_its_recorded_replies(tmp_path):
    assert vpt.run("local", task="rotating", sets="control_1", limit=3, results=tmp_path).complete
    table = vpt.load_results(tmp_path)
    assert table.correct[0]
    assert (set(table.model), len(table.model_version[0])) == ({f"local:{DEFAULT_LOCAL}"}, 40)
    recorded = vpt.load_results(next(DATA.glob("recorded/rotating.*")))
    same_settings = table.merge(recorded, on=["trial_id", "model_name", "settings"])  # none in bfloat16
    assert list(same_settings.reply_x) == list(same_settings.reply_y)


def test_reusing_the_start_of_a_prompt_changes_no_reply():
    import torch

    from vpt import tasks
    from vpt.query.local import LocalModel

    model = LocalModel(DEFAULT_LOCAL, max_tokens=1)
    model._dtype, logits = torch.float32, []
    model._loaded[1].lm_head.register_forward_hook(lambda _, __, output: logits.append(output[0, -1]))
    first, same_picture, other_picture = map(tasks.make_trial, tasks.select("rotating", limit=3))
    for trial in (same_picture, other_picture, first, same_picture):
        model.ask(trial)
    assert torch.allclose(logits[0], logits[3], atol=1e-2)
    assert not torch.allclose(logits[0], logits[2], atol=1e-2)


def test_a_folder_that_holds_no_vision_model(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(vpt.VptError, match="as a vision model"):
        vpt.run(f"local:{tmp_path}", limit=1, results=tmp_path / "results")


@pytest.fixture
def served(tmp_path):
    from huggingface_hub import snapshot_download

    folder = tmp_path / "smol"
    shutil.copytree(
        snapshot_download(DEFAULT_LOCAL, allow_patterns=["*.json", "*.txt", "*.safetensors"]), folder
    )
    config = folder / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_image_splitting": False}))
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    with (tmp_path / "log").open("w") as log:
        flags = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
        process = subprocess.Popen([*serve, *flags], stdout=log, stderr=log)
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
        shutil.rmtree(folder)


def test_run_against_transformers_serve(served, tmp_path):
    model, url = served
    flags = f"--task rotating --set control_1 --limit 1 --max-tokens 24 --temperature 0 --results {tmp_path}"
    for protocol in ("direct", "tools"):
        assert main(["run", "--model", model, "--base-url", url, "--protocol", protocol, *flags.split()]) == 0
    table = vpt.load_results(tmp_path)
    assert (len(table), table.answer[0]) == (2, table.target[0])
    assert (table.input_tokens > 200).all()
