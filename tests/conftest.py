import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests import tiny_models
from tests.browsers import CHROMIUM, launch
from tests.experiment.player import LAPTOP
from vpt import tasks
from vpt.errors import VptError
from vpt.experiment.jspsych import library


@pytest.fixture(scope="session")
def jspsych(tmp_path_factory):
    """A folder of the real, pinned files."""
    try:
        files = library()
    except VptError as error:
        if shutil.which("npm"):
            raise
        pytest.skip(str(error))
    folder = tmp_path_factory.mktemp("jspsych")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="session")
def chromium():
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH")
    return CHROMIUM


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def context(browser):
    with browser.new_context(viewport=LAPTOP) as context:
        yield context


@pytest.fixture
def task_file(tmp_path, monkeypatch):
    """A copy of the example in the working folder. What a test loads is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tasks, "_loaded", {})
    return Path(shutil.copy(Path(__file__).parents[1] / "examples" / "own_task.py", "own.py"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_models.smolvlm(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def float32(monkeypatch):
    """As the recordings were made, whatever this machine is quickest at."""
    import torch

    monkeypatch.setattr("vpt.query.checkpoint._hardware", lambda: ("cpu", torch.float32))
