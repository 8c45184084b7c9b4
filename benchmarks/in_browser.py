"""Chromium with no way out of this machine, and a notebook in a JupyterLab of its own. The tests use them too."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Locator, Page, sync_playwright

FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PLOTS = "[...cell.querySelectorAll('.lgnkm-canvas')].flatMap(canvas => canvas.plots ?? [])"  # Bokeh's views


@contextmanager
def browser_page(faults: list[str]) -> Iterator[Page]:
    """A window as wide as a laptop's. Uncaught errors and requests to other hosts are added to `faults`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, local = browser.new_page(viewport=dict(width=1366, height=1100)), ("http://127.0.0.1:", "blob:", "data:")
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
        browser.close()


@contextmanager
def jupyter_lab(folder: Path, cells: list[str], python: str = sys.executable) -> Iterator[str]:
    """The address of a notebook of `cells`, on a server that `python` runs with none of the user's settings."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = dict(name="python3", display_name="python3", language="python")
    nbformat.write(notebook, folder / "notebook.ipynb")
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = "no-browser allow-root ip=127.0.0.1 port=0 expose-app-in-browser LabApp.extension_manager=readonly"
    command = [python, "-m", "jupyterlab", *(f"--{option}" for option in options.split())]
    environment = os.environ | {name: str(folder / ".jupyter") for name in homes}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        while not (folder / f".jupyter/jpserver-{server.pid}-open.html").exists():
            if server.poll() is not None:
                raise RuntimeError((folder / "server.log").read_text())
            time.sleep(0.1)
        details = json.loads((folder / f".jupyter/jpserver-{server.pid}.json").read_text())
        yield f"{details['url']}lab/tree/notebook.ipynb?token={details['token']}"
    finally:
        server.terminate()
        server.wait()


def open_notebook(page: Page, address: str) -> Locator:
    """The notebook's cells, once its kernel is ready."""
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")
    page.add_style_tag(content=".Toastify { display: none }")  # an offer of news, which would cover the widgets
    return page.locator(".jp-Notebook .jp-CodeCell")


def wait_for_panels(cell: Locator, count: int) -> None:
    cell.scroll_into_view_if_needed()
    ready = f"cell => {PLOTS}.filter(plot => plot.has_finished()).length == {count}"
    cell.page.wait_for_function(ready, arg=cell.element_handle())
