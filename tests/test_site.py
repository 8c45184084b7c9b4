"""The site that `make docs` builds, in a browser that has no kernel and no way out of this machine."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from needs import require

from lgnkm_nb.reproduction.command import STUDIES

require(modules=["playwright", "nbdev"], programs=["chromium", "quarto"])
from in_browser import browser_page  # noqa: E402

ROOT = Path(__file__).parents[1]
FIGURES = {  # at least so many on each page
    "tutorials/first_look": 2,
    "tutorials/reading_a_spectrum": 3,
    "tutorials/comparing_systems": 2,
    "tutorials/across_viscosities": 1,
    "guide/speed": 1,
    "studies/known_answers": 1,
    "studies/similarity": 1,
    **{f"studies/{name}": 1 for name in STUDIES},
}
PLOTS = "[...Bokeh.index.query(view => view.canvas_view)]"
IS_DRAWN = f"() => window.Bokeh?.documents.length && Bokeh.documents.every(one => one.is_idle) && {PLOTS}.length"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy, in which the site and the README are built."""
    copy = tmp_path_factory.mktemp("project")
    for folder in ("nbs", "lgnkm_nb"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "settings.ini", copy)
    environment = os.environ | dict(QUARTO_PYTHON=sys.executable, LGNKM_QUICK="1")
    command = Path(sys.executable).with_name("nbdev_docs")
    result = subprocess.run([command], cwd=copy, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-5000:]
    return copy


@pytest.fixture(scope="module")
def visit(project):
    faults, handler = [], partial(SimpleHTTPRequestHandler, directory=project / "_docs")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser_page(faults) as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def frames_of(name):
            page.goto(f"http://127.0.0.1:{server.server_port}/{name}.html")
            for frame in page.main_frame.child_frames:
                frame.wait_for_function(IS_DRAWN, polling=50)
            assert not faults
            return page.main_frame.child_frames

        yield frames_of
        server.shutdown()


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.anchors.add(found.get("id"))
        (self.links if tag == "a" else self.loads).add(found.get("href") or found.get("src") or "")


def test_the_readme_is_what_its_notebook_gives(project):
    assert (project / "README.md").read_text().split() == (ROOT / "README.md").read_text().split()


def test_every_notebook_has_a_page_with_no_broken_link_and_nothing_from_outside(project):
    pages = {path: Parsed(path) for path in (project / "_docs").rglob("*.html")}
    notebooks = [path for path in (project / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
    assert {path.stem for path in pages} == {re.sub(r"^\d+_", "", path.stem) for path in notebooks}
    broken = []
    for path, page in pages.items():
        broken += [(path.name, address) for address in page.loads if urlsplit(address).netloc]
        for url in map(urlsplit, page.links | page.loads):
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            has_anchor = target not in pages or unquote(url.fragment) in pages[target].anchors
            if not url.scheme and not (target.exists() and has_anchor):
                broken.append((path.name, url.geturl()))
    assert not broken


def test_no_text_shares_a_cell_with_a_title_since_nbdev_would_drop_it():
    for path in ROOT.glob("nbs/**/*.ipynb"):
        title = next(cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "markdown")
        assert all(line.startswith(("# ", "> ", "\n")) for line in title["source"]), path


@pytest.mark.parametrize("name", FIGURES)
def test_figures_are_drawn(visit, name):
    assert len(visit(name)) >= FIGURES[name]


def test_a_slider_moves_the_forecast(visit):
    frame = visit("tutorials/first_look")[0]
    first_value = f"{PLOTS}[1].model.renderers[0].data_source.data.image[0][0]"
    before = frame.evaluate(first_value)
    frame.locator(".noUi-handle").press("ArrowLeft")
    frame.wait_for_function(f"{first_value} != {before}")
