"""How long after a filter changes does the explorer show its page? python -m benchmarks.explorer_filter

Four simulated responders answer the whole battery. The same filter changes then go to the explorer and to
a plain peer (pandas masks, a groupby and a matplotlib curve, with the same card), in one real JupyterLab.
Wall time is the browser's, from the menu's change to the first frame after the new pictures are decoded.
"""

import argparse
import io
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import nbformat
import pandas as pd
import psutil
from matplotlib.figure import Figure

from tests.explorer import lab
from vpt import tasks
from vpt.explorer import Explorer
from vpt.explorer.card import card
from vpt.explorer.catalogue import as_row
from vpt.query.models import StrategyModel
from vpt.results.store import Result, Run
from vpt.results.table import results_table

RESPONDERS = {  # a strategy for each of the tasks
    "A": ("mirror", "ignores_reversal", "mirror"),
    "B": ("egocentric", "egocentric", "egocentric"),
    "C": ("guess", "guess", "guess"),
    "D": ("perspective", "ignores_occlusion", "perspective"),
}
# Each changes the trial that is shown, and the last comes back to the start.
CHANGES = [
    ("Outcome", "wrong"),
    ("Set", "test_3"),
    ("Model", "responder B"),
    ("Angle", "180°"),
    ("Angle", "any"),
    ("Set", "any"),
    ("Task", "director"),
    ("Model", "responder C"),
    ("Task", "avatar"),
    ("Model", "any"),
    ("Task", "rotating"),
    ("Outcome", "any"),
]
TIMER = """async (menu, value) => {
    const root = menu.closest(".vpt-explorer, .peer");
    const shown = () => ["header", ".vpt-id"].map(part => root.querySelector(part).innerHTML).join();
    const before = shown();
    const changed = new Promise(done => new MutationObserver((_, observer) => {
        if (shown() !== before) { observer.disconnect(); done(); }
    }).observe(root, {childList: true, subtree: true}));
    const start = performance.now();
    menu.selectedIndex = [...menu.options].findIndex(option => option.value === value);
    menu.dispatchEvent(new Event("change", {bubbles: true}));
    await Promise.race([changed, new Promise((_, fail) => setTimeout(fail, 60000, "No new page"))]);
    await Promise.all([...root.querySelectorAll("img")].map(image => image.decode().catch(() => {})));
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def battery(preset: str) -> pd.DataFrame:
    trials = [tasks.make_trial(key) for key in tasks.select(preset=preset)]
    results = []
    for name, strategies in RESPONDERS.items():
        run, of_task = (
            Run(f"responder {name}", "simulated", {}),
            dict(zip(tasks.TASKS, strategies, strict=True)),
        )
        results += [Result(run, trial, StrategyModel(of_task[trial.task]).ask(trial)) for trial in trials]
    return results_table(results)


def peer(table: pd.DataFrame) -> widgets.Widget:
    """What one would write first."""
    table = table.assign(
        outcome=table["correct"].map({True: "right", False: "wrong"}),
        bin=(table["angle"] // 30 * 30).map("{:.0f}°".format, na_action="ignore"),
    )
    columns = {"Task": "task", "Model": "model", "Set": "set", "Angle": "bin", "Outcome": "outcome"}
    menus = {
        column: widgets.Dropdown(description=label, options=["any", *table[column].dropna().unique()])
        for label, column in columns.items()
    }
    curve, page = widgets.Image(), widgets.HTML()

    def passing(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
        for name in names:
            rows = rows if menus[name].value == "any" else rows[rows[name] == menus[name].value]
        return rows

    def update(_: Any) -> None:
        rows, figure, file = passing(table, "task", "set"), Figure(figsize=(7, 2)), io.BytesIO()
        along = "adjective" if menus["task"].value == "director" else "bin"
        figure.subplots().plot(
            rows.groupby([along, "model"])["correct"].mean().unstack().to_numpy(float), "o-"
        )
        figure.savefig(file)
        curve.value = file.getvalue()
        first = passing(rows, "model", "bin", "outcome").iloc[0]
        others = table[(table["trial_id"] == first["trial_id"]) & (table["model"] != first["model"])]
        page.value = card(as_row(first), [as_row(other) for _, other in others.iterrows()])

    for menu in menus.values():
        menu.observe(update, "value")
    menus["task"].value = "rotating"
    return widgets.VBox([*menus.values(), curve, page]).add_class("peer")


def both(file: str) -> widgets.Widget:
    """Runs in the kernel."""
    table, start = pd.read_pickle(file), time.process_time()
    explorer = Explorer(table)
    opening = widgets.Label(f"{time.process_time() - start:.1f}").add_class("opening")
    return widgets.VBox([explorer, peer(table), opening])


def measure(page: Any, root: str, kernel: psutil.Process) -> list[tuple[float, float, float]]:
    """For each change, in milliseconds: wall time, the kernel's CPU time, and that of every process."""

    def cpu() -> tuple[float, float]:
        processes = psutil.Process().children(recursive=True)
        return sum(kernel.cpu_times()[:2]), sum(sum(process.cpu_times()[:4]) for process in processes)

    times = []
    for label, value in CHANGES:
        menu = page.locator(root).get_by_label(label, exact=True).element_handle()
        before = cpu()
        wall = menu.evaluate(TIMER, value)
        page.wait_for_timeout(300)  # whatever follows the page is not the next change's doing
        in_kernel, in_all = (1000 * (now - then) for now, then in zip(cpu(), before, strict=True))
        times.append((wall, in_kernel, in_all))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="paper", choices=["quick", "paper"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    times: dict[str, list[tuple[float, float, float]]] = {"explorer": [], "plain peer": []}
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), battery(options.preset)
        table.to_pickle(folder / "table.pickle")
        code = f"import sys; sys.path.append({str(Path(__file__).resolve().parents[1])!r})\n"
        code += "from benchmarks.explorer_filter import both; both('../table.pickle')"
        with lab.running(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), folder) as page:
            children = psutil.Process().children(recursive=True)
            kernel = next(child for child in children if "ipykernel" in " ".join(child.cmdline()))
            print(f"{len(table):,} simulated results; {page.locator('.opening').inner_text()} CPU s to open")
            for _ in range(options.rounds):
                times["explorer"] += measure(page, ".vpt-explorer", kernel)
                times["plain peer"] += measure(page, ".peer", kernel)
    print(f"Load average {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")
    print(f"{len(times['explorer'])} changes, median / worst ms: wall, kernel CPU, all processes' CPU")
    for who, rows in times.items():
        spans = (
            f"{statistics.median(column):6.0f} / {max(column):<5.0f}" for column in zip(*rows, strict=True)
        )
        slowest = max(range(len(rows)), key=lambda number: rows[number][0]) % len(CHANGES)
        print(f"{who:<12}", *spans, "slowest:", " = ".join(CHANGES[slowest]))


if __name__ == "__main__":
    main()
