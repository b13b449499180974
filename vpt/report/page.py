"""A report's pages, filled in from what the notebooks recorded with `Outputs`."""

import base64
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from natsort import natsorted
from PIL import Image

from vpt import __version__
from vpt.analysis.diagnosis.text import KEY
from vpt.report.latex import escape
from vpt.report.tables import as_html

MANIFESTS = "manifest"  # under a notebook's `out`: a JSON file for each section
# The names that a notebook's files can have. Nothing else is ever removed.
OUTPUT_NAME = re.compile(r"[\w-]+\.(png|pdf|tex|txt|bib)|tables/[\w-]+\.(csv|tex)")
PICTURE_SIZE = (1500, 16_000)  # sharp on a laptop and small enough to email; WebP allows no taller
PAPERS = ("Prunty et al.", "Leonard et al.")  # as the titles of their figures and tables begin

Recorded = dict[str, Any]  # a figure, table, finding, note, claim or list of verdicts

TEMPLATES = Environment(
    loader=PackageLoader("vpt.report", "."),
    autoescape=lambda name: ".html" in str(name),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(folders: Iterable[Path], scoring: str = "careful", template: str = "report.html.jinja") -> str:
    """The page for these `out` folders, in this order."""
    sections = [section for folder in folders for section in _sections(folder) if section["items"]]
    items = [item for section in sections for item in section["items"]]
    figures, tables, claims = ([i for i in items if i["kind"] == k] for k in ("figure", "table", "claim"))
    return TEMPLATES.get_template(template).render(
        items=items,
        sections=sections,
        figures=_by_paper(figures),
        tables=_by_paper(tables),
        claims=claims,
        models=[verdict for item in items if item["kind"] == "verdicts" for verdict in item["verdicts"]],
        verdicts=Counter(claim["verdict"] for claim in claims).most_common(),
        key=KEY,
        as_html=as_html,
        picture=_picture,
        escape=escape,
        scoring=scoring,
        version=__version__,
    )


def _sections(folder: Path) -> Iterator[dict[str, Any]]:
    for manifest in sorted((folder / MANIFESTS).glob("*.json")):
        section = json.loads(manifest.read_bytes())
        yield section | {"items": [item | {"folder": folder} for item in section["items"]]}


def _by_paper(items: list[Recorded]) -> dict[str | None, list[Recorded]]:
    """Each paper's in numerical order, then under None the rest, as the notebooks made them."""
    groups: dict[str | None, list[Recorded]] = {}
    for paper in PAPERS:
        own = [item for item in items if item["title"].startswith(f"{paper}, ")]
        groups[paper] = natsorted(own, key=lambda item: item["title"])
        items = [item for item in items if item not in own]
    groups[None] = items
    return {paper: group for paper, group in groups.items() if group}


def _picture(figure: Recorded) -> dict[str, Any]:
    """The attributes of a figure's `img` element, which holds the picture itself."""
    with Image.open(figure["folder"] / f"{figure['name']}.png") as original:
        picture, file = original.convert("RGB"), io.BytesIO()
    picture.thumbnail(PICTURE_SIZE, Image.Resampling.HAMMING)
    picture.save(file, "WEBP", quality=85, method=2)
    source = f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"alt": figure["title"], "width": picture.width, "height": picture.height, "src": source}
