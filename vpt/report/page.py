"""report.html: one self-contained page, made from what the notebooks recorded with `Outputs`."""

import base64
import io
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from vpt import __version__
from vpt.report.tables import as_html

MANIFESTS = "manifest"  # under a notebook's `out`: a JSON file for each section
PICTURE_WIDTH = 1500  # pixels: sharp on a laptop, and the page stays small enough to email
LONG_TABLE = 24  # rows; a longer table starts folded


def render(folders: Iterable[Path], scoring: str = "careful") -> str:
    """The page for these `out` folders, in this order."""
    sections = []
    for folder in folders:
        for manifest in sorted((folder / MANIFESTS).glob("*.json")):
            section = json.loads(manifest.read_bytes())
            for item in section["items"]:
                if item["kind"] == "figure":
                    item |= _picture(folder / f"{item['name']}.png")
                elif item["kind"] == "table":
                    item |= {"html": as_html(item["cells"]), "folded": len(item["cells"]) - 1 > LONG_TABLE}
            if section["items"]:
                sections.append(section)
    claims = [item for section in sections for item in section["items"] if item["kind"] == "claim"]
    pages = Environment(
        loader=PackageLoader("vpt.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return pages.get_template("report.html.jinja").render(
        sections=sections,
        claims=claims,
        verdicts=Counter(claim["verdict"] for claim in claims).most_common(),
        scoring=scoring,
        version=__version__,
    )


def _picture(png: Path) -> dict[str, Any]:
    with Image.open(png) as original:
        picture, file = original.convert("RGB"), io.BytesIO()
    picture.thumbnail((PICTURE_WIDTH, picture.height), Image.Resampling.LANCZOS)
    picture.save(file, "WEBP", quality=85)
    return {"webp": base64.b64encode(file.getvalue()).decode(), "pixels": picture.size}
