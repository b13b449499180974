"""A real JupyterLab on loopback, in a real Chromium. The benchmark and the screenshot use it too."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

from tests.browsers import launch
from vpt.paths import NOTEBOOKS

NOTEBOOK = "notebooks/09_explorer.ipynb"
PATIENCE = 600  # seconds: only a ceiling, for a busy machine


@contextmanager
def running(notebook, folder, scale=1):
    """Runs the notebook in `folder`, opened as by `make lab`, and yields the page with the explorer."""
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    (folder / "notebooks").mkdir()
    nbformat.write(notebook, folder / NOTEBOOK)
    expect.set_options(timeout=PATIENCE * 1000)
    with _server(folder) as (address, token), sync_playwright() as playwright:
        browser = launch(playwright, timeout=PATIENCE * 1000)
        page = browser.new_page(viewport={"width": 1330, "height": 1800}, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{address}lab/tree/{NOTEBOOK}?token={token}")
        page.wait_for_function(
            """() => {
                const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
                return session?.isReady && session.session?.kernel?.status === "idle";
            }""",
            polling=250,
        )
        page.evaluate(
            "jupyterapp.shell.collapseLeft(); jupyterapp.commands.execute('notebook:run-all-cells')"
        )
        errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        expect(page.locator(".vpt-trial").or_(errors).first).to_be_attached()
        assert not errors.count(), errors.all_inner_texts()
        yield page
        browser.close()


def with_parameters(file, **parameters):
    """The notebook without its outputs, and with these parameters."""
    notebook = nbformat.read(file, 4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
            if "parameters" in cell.metadata.get("tags", []):
                cell.source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
    return notebook


def without_gallery(notebook):
    """Keeps only the code up to the explorer, since JupyterLab is slow to draw each cell."""
    shown = next(n for n, cell in enumerate(notebook.cells) if "explorer.choose(" in cell.source)
    notebook.cells = [cell for cell in notebook.cells[: shown + 1] if cell.cell_type == "code"]
    return notebook


def use_dark_theme(page):
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(page.locator("#jupyterlab-splash")).not_to_be_attached()


@contextmanager
def _server(folder):
    """With settings of its own, and no keys, so that nothing of the user's is read, changed or spent."""
    home, token = folder / "jupyter", secrets.token_hex()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        environment[name] = str(home)
    settings = home / "lab/user-settings/@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "statusbar-extension/plugin": {"visible": False},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        (settings / name).parent.mkdir(parents=True)
        (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command += ["--LanguageServerManager.autodetect=False"]
    recipe = re.search(r"jupyter lab .*\) (.*)", (NOTEBOOKS.parent / "Makefile").read_text())
    command += recipe[1].split()
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, env=environment | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not list(home.glob("jpserver-*-open.html")):  # written once it listens
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.2)
        yield json.loads(next(home.glob("jpserver-*.json")).read_text())["url"], token
    finally:
        server.terminate()
        server.wait(PATIENCE)
