"""How fast the widgets are in JupyterLab and headless Chromium, at 64². Run it on an idle machine.

It writes nbs/studies/results/widgets.csv, or the file that is named after it.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from in_browser import PLOTS, browser_page, jupyter_lab, open_notebook, wait_for_panels
from playwright.sync_api import Locator

from lgnkm_nb.reproduction.records import RESULTS, processor

N_MOVES, N_RUNS = 100, 3
SETUP = """
import numpy as np, ot, lgnkm_nb as lk
model = lk.pretrained("navier_stokes-1e-5")
papers = {nu: lk.pretrained(f"navier_stokes-{nu}-paper") for nu in ("1e-3", "1e-4", "1e-5")}
fields = lk.simulate("navier_stokes", viscosity=1e-5, n_trajectories=1, n_frames=30, seed=1000)
t, speeds, random = np.arange(1000)[:, None], np.linspace(0.1, 1, 12), np.random.default_rng(0)
systems = [np.sin(speed * t + random.normal(size=3)) + random.normal(size=(1000, 3)) for speed in speeds]
lk.widgets;
"""
WIDGETS = {  # the call, and how many panels it draws
    "time_scrubber": ("lk.widgets.time_scrubber(model, fields)", 5),
    "branch_picker": ("lk.widgets.branch_picker(model)", 6),
    "coupling_comparer": ("lk.widgets.coupling_comparer(papers)", 9),
    "distance_explorer": ("lk.widgets.distance_explorer(systems)", 4),
}
# From the mouse's event to the first animation frame after the forecast and both cursors are painted anew.
WATCH = f"""cell => {{
    const plots = {PLOTS}, painted = plot => new Promise(done => {{
        const once = () => {{ plot.repainted.disconnect(once); done() }}
        plot.repainted.connect(once)
    }})
    document.addEventListener("mousemove", event => cell.moved = event.timeStamp, true)
    plots[1].model.renderers[0].data_source.properties.data.change.connect(async () => {{
        await Promise.all([1, 3, 4].map(index => painted(plots[index])))
        requestAnimationFrame(() => cell.report(performance.now() - cell.moved))
    }})
}}"""
EXPECT = "cell => { cell.delay = new Promise((done, fail) => { cell.report = done; setTimeout(fail, 10000) }) }"


def time_to_appear(cell: Locator, n_panels: int) -> float:
    """Milliseconds from running the cell until every panel is painted."""
    cell.locator(".cm-content").click()
    cell.page.evaluate("jupyterapp.commands.execute('notebook:clear-cell-output').then(() => {})")
    began = time.perf_counter()
    cell.page.keyboard.press("Control+Enter")
    wait_for_panels(cell, n_panels)
    return 1e3 * (time.perf_counter() - began)


def slider_to_pixels(cell: Locator) -> list[float]:
    cell.evaluate(WATCH)
    handle, element, delays = cell.locator(".noUi-handle").first, cell.element_handle(), []
    handle.hover()
    box = handle.bounding_box()
    cell.page.mouse.down()
    for move in range(1, N_MOVES + 1):
        element.evaluate(EXPECT)
        cell.page.mouse.move(box["x"] + box["width"] / 2 + 2 * move, box["y"])
        delays.append(element.evaluate("cell => cell.delay"))
    cell.page.mouse.up()
    return delays


def main(output: str | Path = RESULTS / "widgets.csv") -> None:
    code, faults, times = [SETUP, *(call for call, _ in WIDGETS.values())], [], {}
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder), code) as url, browser_page(faults) as page:
        cells = open_notebook(page, url)
        assert page.evaluate("jupyterapp.commands.execute('notebook:run-cell')"), cells.first.inner_text()
        for position, (name, (_, n_panels)) in enumerate(WIDGETS.items(), 1):
            times[name, "time to appear"] = [time_to_appear(cells.nth(position), n_panels) for _ in range(N_RUNS)]
            if name == "time_scrubber":
                times[name, "slider to pixels"] = slider_to_pixels(cells.nth(position))
    assert not faults, faults
    rows = [(*key, np.median(values), values[0], max(values), len(values)) for key, values in times.items()]
    table = pd.DataFrame(rows, columns=["widget", "measure", "median_ms", "first_ms", "worst_ms", "n"]).round()
    table["hardware"] = f"{processor()}, {os.cpu_count()} cores, no GPU in the browser"
    table.to_csv(output, index=False, float_format="%.0f")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
