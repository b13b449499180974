"""Retakes docs/images/explorer.png from the real notebook: python -m scripts.explorer_screenshot"""

import argparse
import io
import re
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.explorer import lab
from vpt.paths import NOTEBOOKS

LARGEST = 300_000  # bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="a results folder to show beside the recordings")
    parser.add_argument("--out", type=Path, default=NOTEBOOKS.parent / "docs/images/explorer.png")
    parser.add_argument("--dark", action="store_true", help="in JupyterLab's dark theme")
    options = parser.parse_args()
    results = options.results and str(options.results.resolve())
    notebook = lab.without_gallery(lab.with_parameters(NOTEBOOKS / "09_explorer.ipynb", results=results))
    with tempfile.TemporaryDirectory() as folder, lab.running(notebook, Path(folder), scale=1.5) as page:
        if options.dark:
            lab.use_dark_theme(page)
        model = page.get_by_label("Model", exact=True).input_value()
        page.get_by_title(f"{model}, 150°–180°").click()
        expect(page.locator(".vpt-reading")).to_contain_text("150°–180°")
        expect(page.locator(".vpt-conditions")).to_contain_text(re.compile(r"· 1[5-8]\d"), timeout=60_000)
        page.mouse.move(0, 0)
        shot = page.locator(".vpt-explorer").screenshot()
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture.save(options.out, optimize=True)
    if options.out.stat().st_size > LARGEST:
        picture.quantize(dither=Image.Dither.NONE).save(options.out, optimize=True)
    print(f"Wrote {options.out} ({options.out.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
