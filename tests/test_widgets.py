"""What the widgets send to the browser, for every kind of field. `test_browser.py` checks that it is drawn."""

from html import escape

import numpy as np
import pytest
import xarray as xr
from test_plots import drawn_texts

import lgnkm_nb as lk

pytest.importorskip("anywidget", reason="install the lab extra")
NAME = "<b>{ν}</b> $^$"


def sent(canvas, layer, role):
    packed = canvas.layers[layer][role]
    return np.frombuffer(packed["bytes"]).reshape(packed["shape"])


def tap(canvas, index, *point):
    canvas._handle_custom_msg(dict(index=index, point=[float(value) for value in point], spans=[1, 1]), [])


def fit(fields, **options):
    return lk.LGNKM(2, 2, rank=4, width=4, depth=1, **options).fit(fields, epochs=1, validation=0.3, progress=False)


@pytest.fixture(scope="module")
def volume():
    """Complex 3-D fields of two channels, whose second trajectory ends early."""
    real, imaginary = np.random.default_rng(0).normal(size=(2, 4, 5, 2, 6, 5, 4))
    real[1, 3:] = np.nan
    dims = ("trajectory", "time", "channel", "x", "y", "z")
    fields = lk.as_fields(real + 1j * imaginary, dims=dims, channels=["n", NAME], dt=0.5, boundary="periodic")
    return fields, fit(fields.drop_isel(trajectory=1), modes=2)


@pytest.fixture(scope="module")
def papers(burgers):
    return {
        name: lk.LGNKM.paper(3, 3, rank=6, modes=4, width=4).fit(burgers, epochs=1, seed=seed, progress=False)
        for seed, name in enumerate(["a", "b", NAME])
    }


def test_scrubber_shows_any_slice_channel_and_part(volume):
    fields, model = volume
    widget = lk.widgets.time_scrubber(model, fields.transpose("z", "time", ...))
    widget.trajectory.value, widget.channel.value, widget.part.label = 1, 1, "imag"
    widget.z.value, widget.time.value = 3, 0.6
    now, saved = model.predict(fields[1, :2], t=[0.6, 0.5]).values[:, 1, :, :, 3]
    true = fields.values[1, 2, 1, :, :, 3]
    for title, expected in {"Forecast": now.imag, "Truth": true.imag, "|Forecast − truth|": abs(saved - true)}.items():
        np.testing.assert_allclose(sent(widget.canvas, title, "image").T, expected, atol=1e-5)
    assert "Within" in widget.status.value and "at lead 0.5" in widget.status.value
    widget.time.value = 1.1
    assert np.isnan(sent(widget.canvas, "Truth", "image")).all()
    assert "Beyond" in widget.status.value and "no truth" in widget.status.value and not widget.error.value


def test_scrubber_plays_curves_from_a_bare_history(fitted, burgers):
    history = burgers[0, :3]
    widget = lk.widgets.time_scrubber(fitted, history, until=100)
    widget.play.value = widget.play.max // 4
    assert widget.time.value == 25 and sent(widget.canvas, "cursor", "x").tolist() == [25, 25]
    np.testing.assert_allclose(sent(widget.canvas, "Forecast", "y"), fitted.predict(history, t=25)[0], atol=1e-6)
    widget.time.value = 50.01  # play goes on from here, and does not round it
    assert (widget.play.value, widget.time.value) == (widget.play.max // 2, 50.01)


def test_picker_moves_through_the_planes_of_a_volume(volume):
    fields, model = volume
    widget = lk.widgets.branch_picker(model, fields[2:])
    widget.kz.value = (widget.kz.value + 1) % len(widget.planes)
    spectrum, kz = widget.spectrum, widget.planes[widget.kz.value]
    target = spectrum.isel(wavevector=np.flatnonzero(spectrum.kz == kz)[-1])
    tap(widget.overview, 0, target.kx, target.ky)
    assert widget.picked == (target.wavevector, target.weight.argmax("branch")) and not widget.error.value
    widget.branch.value = branch = (widget.branch.value + 1) % 4
    assert sent(widget.overview, "picked k frequency", "y") == target.frequency.values[branch]
    assert f"{complex(target.eigenvalue[branch]):.3g}".replace("j", "i") in widget.detail.figures[1]  # the mode's title


def test_picker_says_that_an_unchecked_model_is_unchecked(small, burgers):
    widget = lk.widgets.branch_picker(small().fit(burgers, epochs=1, validation=0, progress=False))
    point = widget.spectrum.isel(wavevector=2, branch=3)
    tap(widget.overview, 0, point.kx, 3)
    assert widget.picked == (2, 3) and "never checked" in widget.status.value


def test_comparer_aligns_the_pair_that_is_clicked(papers, burgers):
    widget = lk.widgets.coupling_comparer(papers, burgers)
    tap(widget.overview, 0, 0.2, 1.9)
    widget.alignment.label = "linear"
    expected = lk.align(papers[NAME], papers["a"], burgers).sel(alignment="linear")
    assert widget.pair == (2, 0) and f"{float(expected.cosine):.2f} after" in widget.status.value
    reference, _, aligned = (image.data[::-1] * 0.2 for image in widget.view().values()[:3])
    np.testing.assert_allclose([reference, aligned], [expected.reference, expected.coupling], atol=1e-6)
    xr.testing.assert_allclose(widget.distances, lk.distances(papers))


def test_comparer_takes_models_that_it_cannot_align_or_weigh(papers, burgers):
    unweighed = lk.LGNKM(3, 3, rank=5, width=4, depth=1).fit(burgers, epochs=1, validation=0, progress=False)
    widget = lk.widgets.coupling_comparer([papers["a"], unweighed])
    assert "cannot be aligned" in widget.status.value and widget.distances is None
    widget.other.value = 0
    assert "1.00 before alignment and 1.00 after" in widget.status.value and "random fields" in widget.status.value


@pytest.mark.parametrize("kind", ["series", "models"])
def test_explorer_transports_at_the_cost_of_the_distance(kind, papers):
    noise, t = np.random.default_rng(0).normal(size=(3, 200, 2)), np.arange(200)[:, None]
    series = {name: np.sin(0.2 * (i + 1) * t) + 0.2 * noise[i] for i, name in enumerate(papers)}
    widget = lk.widgets.distance_explorer(series if kind == "series" else papers, p=2)
    for position in 2, 1:
        tap(widget.overview, 1, *widget.points[position])
    assert widget.pair == (2, 1) and escape(NAME) in widget.status.value
    assert f"Transport: distance {widget.distances.values[2, 1]:.3g}" in widget.detail.figures[0]
    if kind == "series":
        assert NAME in drawn_texts(widget.view())


def test_pages_draw_with_matplotlib_and_names_stay_text(papers, burgers):
    assert NAME in drawn_texts(lk.widgets.coupling_comparer(papers).view())
    assert "Power in the model" in drawn_texts(lk.widgets.branch_picker(papers["a"]).view())
    assert "horizon" in drawn_texts(lk.widgets.time_scrubber(papers["a"], burgers, until=0.6).view())


def test_wrong_arguments_say_what_to_pass(fitted, burgers, papers):
    for message, call in {
        "no weights yet": lambda: lk.widgets.branch_picker(lk.LGNKM()),
        "to be a model": lambda: lk.widgets.time_scrubber(burgers, fitted),
        "Too few frames": lambda: lk.widgets.time_scrubber(fitted, burgers[:, :2]),
        "until": lambda: lk.widgets.time_scrubber(fitted, burgers, until=-1),
        "a list or a dict": lambda: lk.widgets.coupling_comparer(fitted),
        "'b' to be a model": lambda: lk.widgets.coupling_comparer({"a": fitted, "b": burgers}),
        "two or more systems": lambda: lk.widgets.distance_explorer([fitted]),
        "no spectra": lambda: lk.widgets.distance_explorer([burgers, burgers], method="cka"),
        "a label for each": lambda: lk.widgets.distance_explorer(papers, ["one"]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
