import csv

import pytest
from playwright.sync_api import expect

import vpt
from tests.explorer import lab
from tests.server import Say, Server, messages
from vpt.paths import NOTEBOOKS

MODEL = "<b>lefty</b> $1$"
REPLY = "<script>window.ran = true</script><img src=x onerror='window.ran = true'> $x^2$\nAnswer: LEFT"


@pytest.mark.skipif(not lab.CHROMIUM, reason="needs Chromium on PATH")
def test_filter_page_turn_the_figure_and_ask_again(tmp_path):
    with Server(lambda body: Say(REPLY)) as server:
        options = {"base_url": server.url, "protocol": "direct", "results": tmp_path / "results"}
        vpt.run(MODEL, task="rotating", sets="test_2", limit=48, concurrency=1, **options)
        server.calls.clear()
        table = vpt.load_results(tmp_path / "results")
        wrong = table.query("question == 'spatial' and target == 'RIGHT'")
        notebook = lab.with_parameters(NOTEBOOKS / "09_explorer.ipynb", results="results")
        with lab.running(notebook, tmp_path) as page:
            trial, probe, count = map(page.locator, [".vpt-trial", ".vpt-probe", ".vpt-count"])

            # Filter. It opens on the user's model and its wrong answers.
            page.get_by_label("Question", exact=True).select_option("spatial")
            expect(count).to_have_text(f"Trial 1 of {len(wrong)}")
            expect(trial.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[0])

            # Markup is text, in the reply and in the name.
            assert trial.locator(".vpt-reply").text_content() == REPLY
            assert trial.locator("header b").text_content() == MODEL
            expect(page.locator(".vpt-legend")).to_contain_text(MODEL)

            # Page.
            page.get_by_role("button", name="Next ›").click()
            expect(trial.locator(".vpt-id")).to_have_text(wrong.trial_id.iloc[1])
            expect(count).to_have_text(f"Trial 2 of {len(wrong)}")

            # Pick a point of the curve, and save what lies behind it.
            row = wrong.iloc[2]
            low = int(row.angle // 30 * 30)
            behind = wrong[wrong.angle // 30 * 30 == low]
            page.get_by_title(f"{MODEL}, {low}°–{low + 30}°").click()
            expect(count).to_have_text(f"Trial 1 of {len(behind)}")
            page.get_by_role("button", name="Save CSV").click()
            expect(page.get_by_text("Saved the selection")).to_be_visible()
            with (tmp_path / "results/selections/selection_001.csv").open(newline="") as file:
                assert [line["trial_id"] for line in csv.DictReader(file)] == list(behind.trial_id)

            # Turn the figure. That alone asks nothing.
            readout = page.locator(".vpt-turn .widget-readout")
            readout.fill("90")
            readout.press("Enter")
            expect(probe).to_contain_text(f"The figure turned to {(behind.angle.iloc[0] + 90) % 360:g}°")
            ask = page.get_by_role("button", name=f"Ask {MODEL} at {server.url}")
            expect(ask).to_be_enabled()
            assert not server.calls

            # Ask again, with a double click. The next page comes only when both clicks have been handled.
            server.respond = lambda body: Say(REPLY.replace("LEFT", "RIGHT"))
            ask.dblclick()
            expect(probe.locator(".vpt-right")).to_have_text("✓ RIGHT")
            assert probe.locator(".vpt-reply").text_content() == REPLY.replace("LEFT", "RIGHT")
            turned, original = (card.locator("img").first.get_attribute("src") for card in (probe, trial))
            page.get_by_label("Task", exact=True).select_option("director")
            expect(trial).to_contain_text("As the director sees it")
            assert page.evaluate("window.ran") is None

    (call,) = server.calls
    (sent,) = (part["image_url"]["url"] for part in messages(call)[-1]["content"] if "image_url" in part)
    assert sent == turned != original
    assert vpt.load_results(tmp_path / "results").equals(table)
    assert list(vpt.load_results(tmp_path / "results/probes").answer) == ["RIGHT"]
