"""Every widget in real JupyterLab, after Run All, under a real mouse. One server and one notebook serve all tests."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from needs import require

import lgnkm_nb as lk

require(modules=["playwright", "jupyterlab", "anywidget"], programs=["chromium"])
from in_browser import PLOTS, browser_page, jupyter_lab, open_notebook, wait_for_panels  # noqa: E402
from PIL import Image  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

NAME = "<img src=x onerror=x()> $$x^$$"
SETUP = f"""
import pathlib, time, numpy as np, xarray as xr, lgnkm_nb as lk
fields, line = xr.load_dataarray("fields.nc"), xr.load_dataarray("line.nc")
models = {{name: lk.load(f"{{i}}.safetensors") for i, name in enumerate(["a", "b", {NAME!r}])}}
model = lk.LGNKM(2, 4, rank=4, width=4, depth=1).fit(fields, epochs=3, validation=0.3)
model.save("model.safetensors")
model
"""
# This model notes each lead time, waits while a file is there, and fails far ahead.
STALLED = """
scrubber = lk.widgets.time_scrubber(models["a"], line)
def at(t, original=scrubber.run.encoded.at):
    print(t, file=open("asked", "a"), flush=True)
    while pathlib.Path("wait").exists():
        time.sleep(0.05)
    if t == scrubber.until:
        raise RuntimeError("<b>too far</b>")
    return original(t)
scrubber.run.encoded.at = at
scrubber
"""
CELLS = {  # name: the code, and how many panels it draws
    "fit": (SETUP, 0),
    "scrubber": ("lk.widgets.time_scrubber(model, fields)", 5),
    "stalled": (STALLED, 5),
    "picker": ("lk.widgets.branch_picker(model, law=lambda s: -0.05 * s.k2 - 1j * s.kx)", 6),
    "comparer": ("lk.widgets.coupling_comparer(models, line)", 9),
    "explorer": (
        "lk.widgets.distance_explorer({name: line * np.cos(i * line.time) for i, name in enumerate(models)})",
        4,
    ),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, burgers):
    folder, faults = tmp_path_factory.mktemp("lab"), []
    options = dict(shape=(12, 10, 6), max_wavenumber=1, velocity=(1, 2, 0), dt=0.25, n_trajectories=6, n_frames=8)
    fields = lk.simulate("advection_diffusion", **options)
    fields.time.attrs["units"] = NAME
    fields.to_netcdf(folder / "fields.nc")
    burgers.to_netcdf(folder / "line.nc")
    papers = [lk.LGNKM.paper(3, 3, rank=6, modes=4, width=4) for _ in range(3)]
    for seed, paper in enumerate(papers):
        paper.fit(burgers, epochs=1, seed=seed, progress=False).save(folder / f"{seed}.safetensors")
    with jupyter_lab(folder, [code for code, _ in CELLS.values()]) as address, browser_page(faults) as page:
        cells = dict(zip(CELLS, map(open_notebook(page, address).nth, range(len(CELLS)))))
        assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')"), page.inner_text(".jp-Notebook")
        expect.set_options(timeout=60_000)
        model = lk.load(folder / "model.safetensors")
        yield SimpleNamespace(page=page, cells=cells, folder=folder, fields=fields, model=model, papers=papers)
        assert not faults and not page.locator("img[src=x]").count()


def shown(lab, name):
    wait_for_panels(lab.cells[name], CELLS[name][1])
    return lab.cells[name]


def drawn(cell, panel, role, layer=None):
    """What a panel's named layer, or else its first, holds for `role`. An image is shaped (x, y)."""
    read = f"""(cell, [panel, role, layer]) => {{
        const {{glyph, data_source}} = {PLOTS}[panel].model.renderers.find(({{name}}) => !layer || name == layer)
        const column = data_source.data[glyph[role].field], values = role == "image" ? column[0] : column
        return [[...values], values.shape ?? [-1]]
    }}"""
    values, shape = cell.evaluate(read, [panel, role, layer])
    return np.reshape(values, shape).T


def wait_for_title(cell, panel, text):
    ready = f"([cell, panel, text]) => {PLOTS}[panel].model.title.text.includes(text)"
    cell.page.wait_for_function(ready, arg=[cell.element_handle(), panel, text])


def on_screen(cell, panel, x, y):
    """Where in the window a point of a panel is, once that is in view."""
    place = f"""(cell, [panel, x, y]) => {{
        const plot = {PLOTS}[panel]
        plot.el.scrollIntoView({{block: "center"}})
        const box = plot.canvas_view.el.getBoundingClientRect()
        return [box.left + plot.frame.x_scale.compute(x), box.top + plot.frame.y_scale.compute(y)]
    }}"""
    return cell.evaluate(place, [panel, float(x), float(y)])


def colour(cell, panel, x, y):
    left, top = on_screen(cell, panel, x, y)
    pixel = cell.page.screenshot(clip=dict(x=left, y=top, width=1, height=1))
    return Image.open(io.BytesIO(pixel)).getpixel((0, 0))[:3]


def drag(cell, slider, fraction):
    track, handle = (cell.locator(f".noUi-{part}").nth(slider) for part in ("base", "handle"))
    handle.hover()
    box, mouse = track.bounding_box(), cell.page.mouse
    mouse.down()
    mouse.move(box["x"] + fraction * box["width"], box["y"], steps=12)
    mouse.up()


def wait_for_cursor(cell, t):
    at = f"([cell, t]) => Math.abs({PLOTS}[4].model.renderers.at(-1).data_source.data.lead[0] - t) < 1e-3"
    cell.page.wait_for_function(at, arg=[cell.element_handle(), t])


def readout(cell):
    return float(cell.locator(".widget-readout").first.inner_text())


def test_fit_draws_its_curve_and_the_model_shows_its_table(lab):
    cell, error = lab.cells["fit"], lab.model.learning_curve.validation_error
    (picture,) = cell.locator(".jp-RenderedSVG img").all()
    assert f"now%20{float(error[-1]):.3g}" in picture.get_attribute("src")
    expect(cell.locator("table")).to_contain_text(f"2 in and 4 out, 0.25 {NAME} apart")


def test_scrubber_draws_the_forecast_between_frames_in_any_slice(lab):
    cell = shown(lab, "scrubber")
    cell.get_by_label("trajectory").select_option("4")
    drag(cell, 1, 0.2)
    drag(cell, 0, 0.29)
    wait_for_cursor(cell, t := readout(cell))
    assert 0.55 < t < 0.62
    now, saved = lab.model.predict(lab.fields[4, :2], t=[t, 0.5]).isel(z=1)
    true = lab.fields[4, 3].isel(z=1)
    for panel, expected in enumerate([true, now, saved.values - true.values]):
        np.testing.assert_allclose(drawn(cell, panel, "image"), expected, atol=1e-3 * abs(expected).max() + 1e-6)
    inside = now[1:-1, 1:-1]
    peak, trough = (
        colour(cell, 1, point.x, point.y) for point in (inside[inside.argmax(...)], inside[inside.argmin(...)])
    )
    assert peak[0] > peak[2] + 20 and trough[2] > trough[0] + 20  # red and blue
    expect(cell).to_contain_text(f"Within the trained horizon of 1 {NAME}.")

    cell.locator(".widget-play button").first.click()
    expect(cell.locator(".widget-readout").first).not_to_have_text(f"{t:.4f}")
    cell.locator(".widget-play button").nth(1).click()  # stop, which goes back to the start
    wait_for_cursor(cell, 0)
    cell.locator(".widget-readout").first.fill("2")
    lab.page.keyboard.press("Enter")
    expect(cell).to_contain_text("no truth this far")
    assert colour(cell, 0, 2, 2) == (0x77, 0x77, 0x77)


def test_a_drag_drops_stale_frames_and_an_error_is_shown(lab, burgers):
    cell = shown(lab, "stalled")
    (lab.folder / "wait").touch()
    drag(cell, 0, 0.9)
    (lab.folder / "wait").unlink()
    wait_for_cursor(cell, t := readout(cell))
    assert len((lab.folder / "asked").read_text().split()) <= 3  # of twelve positions
    np.testing.assert_allclose(drawn(cell, 1, "y"), lab.papers[0].predict(burgers[0, :3], t=t)[0], atol=1e-5)
    drag(cell, 0, 1.05)
    expect(cell.locator(".jp-OutputArea")).to_contain_text("RuntimeError: <b>too far</b>")


@pytest.mark.parametrize(
    "panel, x, y, k",
    [(0, "kx", "ky", (1, 1)), (1, "growth_rate", "frequency", (0, 1)), (3, "k", "frequency", (1, 0))],
)
def test_picker_follows_a_click(lab, panel, x, y, k):
    cell, found = shown(lab, "picker"), lab.model.dispersion()
    cell.get_by_label("kz").select_option("0")
    wait_for_title(cell, 0, "kz = 0")
    found = found.assign(k=found.k2**0.5)
    point = found.isel(np.hypot(found.kx - k[0], np.hypot(found.ky - k[1], found.kz)).argmin(...))
    lab.page.mouse.click(*on_screen(cell, panel, point[x], point[y]))
    expect(cell).to_contain_text(f"k = ({k[0]}, {k[1]}, 0), branch {int(point.branch)}")
    wait_for_title(cell, 5, f"{complex(point.eigenvalue):.3g}".replace("j", "i"))
    wait_for_title(cell, 4, f"ky = {k[1]}, kz = 0")
    np.testing.assert_allclose(drawn(cell, 2, "y", "picked k growth_rate"), [point.growth_rate])
    mode = lab.model.mode(int(point.wavevector)).isel(z=3).real
    np.testing.assert_allclose(drawn(cell, 5, "image"), mode, atol=1e-6)


def test_comparer_aligns_the_pair_that_is_clicked(lab, burgers):
    cell = shown(lab, "comparer")
    np.testing.assert_allclose(drawn(cell, 3, "image"), lk.distances(lab.papers))
    lab.page.mouse.click(*on_screen(cell, 3, 1, 2))
    wait_for_title(cell, 2, "S of b, aligned")
    expected = lk.align(lab.papers[2], lab.papers[1], burgers).sel(alignment="orthogonal")
    for panel, matrix in (0, expected.reference), (2, expected.coupling):
        np.testing.assert_allclose(drawn(cell, panel, "image").T * 0.2, matrix, atol=1e-6)
    assert cell.get_by_label("reference").input_value() == NAME


def test_explorer_shows_the_transport_of_the_pair_that_is_clicked(lab, burgers):
    cell = shown(lab, "explorer")
    distances = lk.distances([burgers * np.cos(i * burgers.time) for i in range(3)])
    lab.page.mouse.click(*on_screen(cell, 0, 0, 1))
    wait_for_title(cell, 2, f"distance {distances.values[1, 0]:.3g}")
    xr.testing.assert_allclose(distances.copy(data=drawn(cell, 0, "image")), distances)
    lab.page.mouse.click(*on_screen(cell, 1, drawn(cell, 1, "x")[2], drawn(cell, 1, "y")[2]))
    wait_for_title(cell, 2, f"distance {distances.values[0, 2]:.3g}")
    expect(cell).to_contain_text(f"From a to {NAME}")
