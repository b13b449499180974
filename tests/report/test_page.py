import json
import shutil

import pytest
from PIL import Image

from vpt.report.page import MANIFESTS, render

SCRIPT = "<script>document.title = 'ran'</script>"
LONG = SCRIPT + "x" * 200
TABLES = ["Prunty et al., Table 4", "Ours", "Prunty et al., Table 11: refitted", "Prunty et al., Table 1"]
FIGURES = ["Leonard et al., Figure 1", "Prunty et al., Figure 10", "A further one", "Prunty et al., Figure 2"]


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    cells = [["model", *(f"column {i}" for i in range(30))], [SCRIPT, *["0.500"] * 30]]
    items = [{"kind": "finding", "text": f"{LONG} {i}"} for i in range(40)]
    items += [{"kind": "note", "text": LONG}]
    items += [{"kind": "claim", "paper": LONG, "claim": LONG, "result": LONG, "verdict": "Holds in part"}]
    for number, (table, figure) in enumerate(zip(TABLES, FIGURES, strict=True)):
        common = {"name": f"item_{number}", "caption": LONG, "source": LONG if number == 0 else ""}
        items += [common | {"kind": "table", "title": table, "cells": cells}]
        items += [common | {"kind": "figure", "title": figure, "width": 1.0}]
        Image.new("RGB", (2067, 900), "grey").save(folder / f"item_{number}.png")
    (folder / MANIFESTS).mkdir()
    (folder / MANIFESTS / "section.json").write_text(json.dumps({"section": SCRIPT, "items": items}))
    return render([folder])


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def phone(browser, html, tmp_path):
    (tmp_path / "report.html").write_text(html, "utf-8")
    page = browser.new_page(viewport={"width": 360, "height": 800}, bypass_csp=True)
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    page.close()


def test_each_papers_figures_and_tables_are_in_numerical_order(phone):
    figures = ["Figure 2", "Figure 10", "Figure 1", "A further one"]
    tables = ["Table 1", "Table 4", "Table 11: refitted", "Ours"]
    assert phone.locator("nav .list a").all_inner_texts() == [*figures, *tables]
    titles = phone.locator(".item b").all_inner_texts()
    assert [title.rpartition(", ")[2].removesuffix(".") for title in titles] == [*figures, *tables]
    assert phone.locator(".item .source").count() == 2


def test_links_and_printing_reach_what_is_folded(phone):
    folded = phone.locator("table, img, .finding, .claim p")
    assert sum(element.is_visible() for element in folded.all()) == 5 + 3  # findings, and papers' figures
    phone.emulate_media(media="print")
    assert phone.evaluate(
        "[...document.querySelectorAll('details > *:last-child')].every(e => e.checkVisibility())"
    )
    phone.emulate_media(media="screen")
    for link, item in zip(phone.locator("nav .list a").all(), phone.locator(".item").all(), strict=True):
        link.click()
        assert item.locator("table, img").is_visible()
        assert -1 < item.locator("summary").bounding_box()["y"] < 800


@pytest.mark.parametrize("width", [1280, 360])
def test_text_stays_text_and_nothing_runs_off_the_page(phone, width):
    phone.set_viewport_size({"width": width, "height": 800})
    phone.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert phone.title() != "ran" and phone.locator("td.word").first.inner_text() == SCRIPT
    assert phone.evaluate("document.documentElement.scrollWidth") <= width


def test_on_a_phone_a_figure_is_whole_and_a_tap_enlarges_it(phone):
    picture = phone.locator("img").first
    assert 320 < picture.bounding_box()["width"] <= 360
    picture.click()
    seven_points = 7 / 72 * 25.4 / 175 * picture.bounding_box()["width"]  # of a figure 175 mm wide
    assert seven_points >= 12 and phone.evaluate("document.documentElement.scrollWidth") <= 360
