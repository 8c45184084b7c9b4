"""Plots draw the right data with both backends, and pages work in a browser with no network."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import lgnkm_nb as lk

hv = pytest.importorskip("holoviews", reason="install the plots extra")
LABEL = "</script><b>{u}</b> $$\\x$$ $^$"


@pytest.fixture(scope="module")
def fields():
    fields = lk.simulate("advection_diffusion", shape=(10, 9), extent=(5, 3), n_trajectories=6, n_frames=6)
    fields.x.attrs["units"] = fields.time.attrs["units"] = LABEL
    return fields.rename(LABEL)


@pytest.fixture(scope="module")
def model(fields):
    return lk.LGNKM(2, 3, rank=4, width=8, depth=1).fit(fields, epochs=2, validation=0.3, progress=False)


def drawn_texts(figure):
    """Draw with Matplotlib, which fails on a label that it reads as bad TeX."""
    from matplotlib.text import Text

    drawing = hv.render(figure, backend="matplotlib")
    drawing.canvas.draw()
    texts = " ".join(text.get_text() for text in drawing.findobj(Text))
    return texts.replace("\u200b", "").replace("\\$", "$")  # as they are drawn


@pytest.mark.filterwarnings("error::UserWarning")
def test_plots_draw_with_matplotlib_and_labels_stay_text(model, fields):
    spectrum, plots = model.spectrum(), lk.plots
    for figure in (
        plots.dispersion(spectrum, law=lambda s: -0.05 * s.k2 - 1j * (s.kx + s.ky)).values()[0],
        plots.power(lk.power_spectrum(fields), spectrum),
        plots.forecast(model.predict(fields[:, :2], t=0.1), fields[:, 2:3]),
    ):
        assert LABEL in drawn_texts(figure)
    assert "validation error" in drawn_texts(plots.learning_curve(model.learning_curve))


def test_marks_show_weight_and_trust(model):
    spectrum = model.spectrum().copy(deep=True)
    heaviest = spectrum.weight.argmax(...)
    spectrum.trusted[heaviest] = False
    untrusted, trusted = lk.plots.spectrum(spectrum).values()
    assert (untrusted.label, trusted.label, len(trusted)) == ("not trusted", "trusted", spectrum.trusted.sum())
    assert untrusted["frequency"][0] == spectrum.frequency[heaviest]
    assert untrusted["diameter"][0] > trusted["diameter"].max() > trusted["diameter"].min()
    assert sum(map(len, lk.plots.spectrum(spectrum, everything=True))) == spectrum.eigenvalue.size


def test_a_law_may_have_several_branches():
    waves = lk.linear_spectrum(lk.simulate("wave", shape=12, speed=2, n_trajectories=6), delays=2)
    panel = lk.plots.dispersion(waves, law=lambda s: 2j * s.kx * xr.DataArray([1, -1], dims="sign")).values()[1]
    marks, law = panel.Points.Trusted, panel.Curve.Law.data.dropna()
    np.testing.assert_allclose(np.sort(marks["frequency"]), np.sort(law["frequency"]), rtol=1e-3)


@pytest.mark.parametrize("along", ["kx", "ky"])
def test_eigenvalues_lie_on_the_ridge(along):
    fields = lk.simulate("advection_diffusion", shape=(9, 9), velocity=(3, -2), n_trajectories=6, n_frames=60)
    image, marks = lk.plots.power(lk.power_spectrum(fields), lk.linear_spectrum(fields), along=along).values()
    np.testing.assert_allclose(marks["frequency"], {"kx": 3, "ky": -2}[along] * marks[along], rtol=1e-3)
    assert min(image[k, frequency] for k, frequency in marks.array([0, 1])) > 0.85


def test_forecasts_of_complex_3d_channels_in_the_callers_layout():
    real, imaginary = np.random.default_rng(0).normal(size=(2, 2, 3, 2, 4, 5, 3))
    dims = ("trajectory", "time", "channel", "x", "y", "z")
    truth = lk.as_fields(real + 1j * imaginary, dims=dims, channels=["n", "phi"], extent=(4, 5, 3))
    prediction = (truth + 3j).rename(time="lead").assign_coords(lead=[1.0, 2.0, 4.0]).transpose(..., "lead", "x")
    shown = lk.plots.forecast(prediction, truth.isel(y=slice(None, None, -1)), trajectory=1, channel="phi", part="imag")
    true, predicted, error = (frames[4.0].dimension_values(2, flat=False) for frames in shown)
    np.testing.assert_allclose(true.T, imaginary[1, 2, 1, :, :, 1])
    np.testing.assert_allclose([predicted - true, error], 3)
    for wrong, message in [(dict(channel="T"), "name among"), (dict(trajectory=2), "0 to 1"), (dict(part="x"), "abs")]:
        with pytest.raises(ValueError, match=message):
            lk.plots.forecast(prediction, truth, **wrong)
    with pytest.raises(ValueError, match="a true frame for each lead"):
        lk.plots.forecast(prediction, truth[:, :2])


def test_a_mode_is_drawn_in_the_channel_that_it_lies_in():
    wave = np.exp(1j * np.arange(6))
    mode = xr.DataArray([0 * wave, wave], dict(channel=["u", "v"], x=range(6), eigenvalue=-1j), ("channel", "x"))
    real, imaginary = lk.plots.mode(mode)
    np.testing.assert_allclose(real.dimension_values(1) + 1j * imaginary.dimension_values(1), wave)


def test_wrong_arguments_say_what_to_pass(model, fields):
    for call in (lk.plots.spectrum, lk.plots.dispersion, lk.plots.power, lk.plots.field, lk.plots.show, lk.plots.mode):
        with pytest.raises(ValueError, match="Expected .* (Pass|Select)"):
            call(fields)
    with pytest.raises(ValueError, match="along"):
        lk.plots.dispersion(model.spectrum(), along="kz")


def test_summary_prints_its_findings_and_escapes_labels(model, fields):
    summary = model.summary(fields)
    assert "diffusivity = 0.05 ±" in str(summary) and "growth_rate" in str(summary) and LABEL in str(summary)
    page = summary.html()
    assert "<b>{u}" not in page and "$$\\\\x" not in page and not re.search(r"<(script|link)[^<>]* (src|href)=", page)


def test_summary_names_the_missing_extra(model, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("lgnkm_nb.viz.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "bokeh.embed", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[plots\]"):
        model.summary()


def test_demo_prints_both_errors_and_writes_a_report(tmp_path, monkeypatch, capsys):
    from lgnkm_nb.viz.demo import main

    monkeypatch.setenv("LGNKM_QUICK", "1")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(["missing/report.html"])
    main([])
    assert re.search(r"simulated.*\n +LGN-KM +\d\.\d+\n +persistence +\d\.\d+", capsys.readouterr().out)
    assert "simulated Navier" in (tmp_path / "lgnkm_demo.html").read_text(encoding="utf-8")


PROBE = """<script>onload = async () => {
  const frame = document.querySelector("iframe"), page = frame.contentWindow
  const pause = () => new Promise(done => setTimeout(done, 1000))
  await pause()
  const views = type => [...page.Bokeh.index.query(view => view.model.type == type)]
  const pictures = () => views("Figure").map(view => (view.paint(), view.export().canvas.toDataURL()))
  const changed = async action => {
    const before = pictures()
    action()
    await pause()
    return pictures().map((picture, i) => picture != before[i])
  }
  const slid = await changed(() => views("Slider")[0].model.value = 0)
  const marks = views("GlyphRenderer").find(view => view.model.data_source.get_column("weight"))
  const selected = await changed(() => marks.model.data_source.selected.indices = [0])
  document.body.textContent = "RESULT" + JSON.stringify({slid, selected, height: frame.offsetHeight})
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="install Chromium")
def test_in_a_browser_the_slider_moves_the_fields_and_a_selection_is_shared(model, fields, tmp_path):
    path = tmp_path / "cell.html"
    path.write_text("<meta charset=utf-8>" + lk.plots.report(model, fields)._repr_html_() + PROBE, encoding="utf-8")
    flags = "headless no-sandbox disable-gpu disable-background-networking disable-component-update disable-sync"
    flags += " no-first-run dump-dom virtual-time-budget=10000 window-size=1100,2400 enable-logging=stderr"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}", path.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "Content Security Policy" not in done.stderr and "Uncaught" not in done.stderr
    result = json.loads(re.search(r"RESULT(\{.*?\})<", done.stdout)[1])
    assert result["slid"] == [True] * 3 + [False] * 4
    assert result["selected"] == [False] * 3 + [True] * 3 + [False]
    assert result["height"] > 1000
