"""Every relative link in the manual, the READMEs and the notebooks leads to a file, and to its heading."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ["*.md", "docs/*.md", "data/**/*.md", "notebooks/*.ipynb"]


def prose(page):
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_resolves():
    links = [
        (page, link)
        for pattern in PAGES
        for page in ROOT.glob(pattern)
        for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page))
        if "://" not in link
    ]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not resolves(page, link)] == []
