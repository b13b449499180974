"""The explorer's page, in one JupyterLab that the tests share."""

import csv
import math
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import vpt
from tests.explorer import lab
from tests.server import Fault, Say, Server, messages
from vpt.paths import NOTEBOOKS

MODEL = "<b>lefty</b> $1$"
REPLY = "<script>window.ran = true</script><img src=x onerror='window.ran = true'> $x^2$\nAnswer: LEFT"
# For each line of the curve, WCAG's ratio of its luminance to the page's.
CONTRASTS = """lines => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const luminance = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(value => (value / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const page = luminance(getComputedStyle(document.querySelector(".jp-Notebook")).backgroundColor);
    return lines.map(line => luminance(getComputedStyle(line).stroke) / page);
}"""


@pytest.fixture(scope="module")
def session(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with Server(lambda body: Say(REPLY)) as server:
        options = {"base_url": server.url, "protocol": "direct", "results": folder / "results"}
        vpt.run(MODEL, task="rotating", sets="test_2", limit=48, concurrency=1, **options)
        table = vpt.load_results(folder / "results")
        notebook = lab.with_parameters(
            NOTEBOOKS / "09_explorer.ipynb", results="../results", out="../results"
        )
        with lab.running(lab.without_gallery(notebook), folder) as page:
            yield SimpleNamespace(page=page, server=server, results=folder / "results", table=table)


@pytest.fixture
def wrong(session):
    """Shows the model's wrong answers to one question, and gives their rows."""
    session.server.calls.clear()
    start = {"Task": "rotating", "Model": MODEL, "Set": "test_2", "Question": "spatial", "Outcome": "wrong"}
    for label, value in (start | {"Angle": "any"}).items():
        menu(session.page, label).select_option(value)
    rows = session.table.query("set == 'test_2' and question == 'spatial' and target == 'RIGHT'")
    expect(session.page.locator(".vpt-count")).to_contain_text(f" of {len(rows)}")
    return rows


def menu(page, label):
    return page.get_by_label(label, exact=True)


def turn(page, degrees):
    readout = page.locator(".vpt-change .widget-readout")
    readout.click()
    readout.press("ControlOrMeta+a")
    readout.press_sequentially(str(degrees))
    readout.press("Enter")
    expect(page.locator(".vpt-probe").first).to_contain_text("not asked yet")


def test_markup_is_text_and_pages_turn(session, wrong):
    page, trial = session.page, session.page.locator(".vpt-trial")
    expect(trial.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[0])
    assert trial.locator(".vpt-reply").text_content() == REPLY
    assert trial.locator("header b").text_content() == MODEL
    expect(page.locator(".vpt-legend")).to_contain_text(MODEL)
    page.get_by_role("button", name="Next ›").click()
    expect(trial.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[1])
    menu(page, "Task").select_option("director")
    expect(trial).to_contain_text("As the director sees it")
    assert page.evaluate("window.ran") is None


def test_a_point_is_picked_saved_where_the_lab_shows_it_and_let_go(session, wrong):
    page, high = session.page, math.ceil(wrong.angle.iloc[2] / 30) * 30
    behind = wrong[wrong.angle.between(high - 30, high, inclusive="right")]
    point = page.get_by_title(f"{MODEL}, {high - 30}°–{high}°")
    point.click()
    expect(page.locator(".vpt-count")).to_have_text(f"Trial 1 of {len(behind)}")
    page.get_by_role("button", name="Save CSV").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    saved = page.evaluate("jupyterapp.serviceManager.contents.get('results/selections/selection_001.csv')")
    lines = csv.DictReader(saved["content"].splitlines(keepends=True))
    assert [line["trial_id"] for line in lines] == list(behind.trial_id)
    point.click()
    expect(page.locator(".vpt-count")).to_have_text(f"Trial 1 of {len(wrong)}")
    assert menu(page, "Angle").input_value() == "any"


def test_an_angle_range_is_chosen_and_any_stays_in_its_menu(session, wrong):
    page = session.page
    menu(page, "Angle").select_option("270°")
    expect(menu(page, "to")).to_have_value("300°")
    menu(page, "to").select_option("90°")
    facing_away = wrong.query("angle >= 270 or angle <= 90")
    expect(page.locator(".vpt-count")).to_have_text(f"Trial 1 of {len(facing_away)}")
    labels = ["Angle", "Set", "Question", "Outcome"]
    for label in labels:
        menu(page, label).select_option("any")
    expect(page.locator(".vpt-count")).to_have_text(f"Trial 1 of {len(session.table)}")
    assert [menu(page, label).input_value() for label in labels] == ["any"] * 4


def test_a_hanging_server_is_cancelled_while_the_page_goes_on(session, wrong):
    page, arrived, released = session.page, threading.Event(), threading.Event()
    session.server.respond = lambda body: arrived.set() or (released.wait() and Fault(None))
    turn(page, 45)
    page.get_by_role("button", name=f"Ask {MODEL}").dblclick()
    assert arrived.wait(lab.PATIENCE)
    page.get_by_role("button", name="Next ›").click()
    expect(page.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[1])
    page.get_by_role("button", name="Cancel", exact=True).click()
    expect(page.locator(".vpt-note")).to_contain_text("Cancelled")
    released.set()
    page.get_by_role("button", name="‹ Previous").click()
    expect(page.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[0])


def test_a_probe_is_paid_for_once_and_shows_after_a_restart(session, wrong):
    page, server, probe = session.page, session.server, session.page.locator(".vpt-probe")
    server.respond = lambda body: Say(REPLY.replace("LEFT", "RIGHT"))
    turn(page, 90)
    expect(probe).to_contain_text(f"The figure turned to {(wrong.angle.iloc[0] + 90) % 360:g}°")
    assert not server.calls
    page.get_by_role("button", name=f"Ask {MODEL} at {server.url}").dblclick()
    expect(probe.locator(".vpt-right")).to_have_text("✓ RIGHT")
    assert probe.locator(".vpt-reply").text_content() == REPLY.replace("LEFT", "RIGHT")
    turned, original = (
        page.locator(f".vpt-{card} img").first.get_attribute("src") for card in ("probe", "trial")
    )

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(menu(page, "Question")).to_have_value("any")
    menu(page, "Question").select_option("spatial")
    expect(probe.locator(".vpt-right")).to_have_text("✓ RIGHT")

    (call,) = server.calls
    (sent,) = (part["image_url"]["url"] for part in messages(call)[-1]["content"] if "image_url" in part)
    assert sent == turned != original
    assert vpt.load_results(session.results).equals(session.table)
    assert list(vpt.load_results(session.results / "probes").answer) == ["RIGHT"]


def test_every_line_stands_out_in_the_dark_theme(session, wrong):
    lab.use_dark_theme(session.page)
    contrasts = session.page.locator(".vpt-line").evaluate_all(CONTRASTS)
    assert len(contrasts) > 7 and min(contrasts) > 3
