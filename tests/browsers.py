"""Which Chromium the tests drive."""

import shutil

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch(playwright, **options):
    """Starts Chromium's headless shell if it is installed: tabs and toolbars double the work."""
    path = shutil.which("chromium-headless-shell") or CHROMIUM
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu"], **options)
