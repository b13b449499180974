import gc
import os
import runpy
import signal
from functools import cache
from pathlib import Path

import httpcore2
import pytest

SHARED = Path(__file__).resolve().parent.parent / "shared"

STARTUP = Path(__file__).resolve().parent / "tests" / "startup"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
runpy.run_path(str(STARTUP / "sitecustomize.py"))

# Each of the hundreds of clients that the tests make would read every certificate again.
httpcore2.default_ssl_context = cache(httpcore2.default_ssl_context)

# A shell's background jobs ignore Ctrl-C, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """Finds other people's files, which are kept beside the repository and never in it."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
        return SHARED / name

    return find


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    """No test may spend a developer's money."""
    keys = [name for name in os.environ if name.endswith("_API_KEY")]
    for name in (*keys, "OPENAI_ADMIN_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Sockets that earlier tests left open must not be collected in a file where any warning is an error."""
    if nextitem is None or nextitem.path == item.path:
        return
    if any("error" in mark.args for mark in nextitem.iter_markers("filterwarnings")):
        gc.collect()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, only the want of other people's files excuses a skip."""
    report = yield
    if os.environ.get("CI") and report.skipped and "../shared" not in str(report.longrepr):
        report.outcome = "failed"
    return report
