"""The fields convention: what arrays may look like, what boundaries are found, and what fits a model."""

import numpy as np
import pytest
import scipy.fft
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lgnkm_nb as lk
from lgnkm_nb.data.coordinates import DAY, MONTH
from lgnkm_nb.data.fields import fields_on, grid_of
from lgnkm_nb.data.grid import Axis, Grid
from lgnkm_nb.data.lazy import is_lazy, lazy
from lgnkm_nb.data.trajectories import Trajectories

DIMS = ("trajectory", "time", "x")
GRID = Grid((Axis("x", 9, 3.0, -1.0), Axis("y", 10, 2.0, 0.1, "no_flux")), 0.5, "s", ("u", "v"))
seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def fields():
    return fields_on(GRID, np.random.default_rng(0).normal(size=(3, 6, 2, 9, 10)))


@given(order=st.permutations(range(5)), flipped=st.sets(st.sampled_from(["time", "x", "y"])), on_disk=st.booleans())
def test_order_direction_and_names_make_no_difference(fields, order, flipped, on_disk):
    stored = fields.isel(dict.fromkeys(flipped, slice(None, None, -1))).transpose(*np.take(fields.dims, order))
    stored = stored.rename(x="lon", y="Latitude", time="t", trajectory="member")
    if on_disk:
        stored = xr.DataArray(lazy(stored.dims, stored.shape, stored.dtype, stored.values.__getitem__), stored.coords)
    result = lk.as_fields(stored)
    assert is_lazy(result) == on_disk and result.identical(fields) and lk.as_fields(result) is result
    assert lk.as_fields(result[1:, ::2].T).identical(fields[1:, ::2])
    restored = (
        Trajectories(stored)
        .as_given(result.values, {"lead": xr.Variable("lead", result.time.values)}, {})
        .rename(lead="t")
    )
    assert restored.dims == stored.dims and restored.sortby("t").equals(stored.sortby("t"))


@pytest.mark.parametrize(
    ("stored", "expected"), [("u1", "f4"), (">i4", "f8"), ("f2", "f4"), (">f8", "f8"), ("?", "f4")]
)
def test_values_become_native_floats_exactly(stored, expected):
    values = np.random.default_rng(0).integers(0, 200, (2, 3, 5)).astype(stored)
    assert_array_equal(lk.as_fields(values, dims=DIMS).values, values.astype(expected), strict=True)


def test_tensors_masked_arrays_and_ragged_lists():
    values = np.random.default_rng(0).normal(size=(2, 5, 4))
    assert_array_equal(lk.as_fields(torch.tensor(values, requires_grad=True), dims=DIMS), values)
    assert_array_equal(lk.as_fields(list(values), dims=("time", "trajectory", "x")), values.swapaxes(0, 1))
    masked = np.ma.array(values, mask=np.broadcast_to(np.arange(4) == 2, values.shape))
    assert Trajectories(lk.as_fields(masked, dims=DIMS)).mask[:, 0].tolist() == [True, True, False, True]
    assert Trajectories(lk.as_fields([values[0, :3], values[1]], dims=DIMS)).lengths.tolist() == [3, 5]


def test_the_callers_array_is_left_alone(fields):
    plain = fields.drop_attrs().copy()
    before = plain.copy()
    lk.as_fields(plain, dt=2, extent=5, boundary="fixed")
    Trajectories(plain).check_fits(GRID).read([0], [0], 6)[:] = 0
    assert plain.identical(before)


def test_a_small_imaginary_channel_is_not_rounding():
    values = np.ones((1, 4, 2, 5)) * np.arange(5) + 0j
    assert lk.as_fields(values + 1e-9j, dims=("trajectory", "time", "channel", "x")).dtype == np.float64
    values[:, :, 1] *= 1e-9j
    assert lk.as_fields(values, dims=("trajectory", "time", "channel", "x")).dtype == np.complex128


@pytest.mark.parametrize(
    ("time", "dt"),
    [
        (np.arange("2000", "2030", dtype="M8[Y]").astype("M8[ns]"), 12 * MONTH),
        (xr.date_range("1999-01-01", periods=7, freq="QE"), 3 * MONTH),
        (xr.date_range("0100-01-01", periods=7, freq="30D", calendar="360_day"), 30 * DAY),
        (xr.Variable("time", np.cumsum([365, 365.5, 365.5, 365, 365]), {"units": "days since 1854-1-1"}), 12 * MONTH),
        (np.arange(5).astype("m8[ms]"), 1e-3),
    ],
)
def test_dates_become_seconds(time, dt):
    grid = grid_of(xr.DataArray(np.zeros((len(time), 4)), {"time": time}, ("time", "x")))
    assert (grid.dt, grid.time_units) == (pytest.approx(dt), "s")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.isel(time=[0, 1, 2, 4]), {}, "time.*index 2 to 3.*dt="),
        (lambda f: f.isel(time=[0, 0]), {}, "time.*uneven"),
        (lambda f: f.assign_coords(y=f.y**2), {}, "y.*uneven.*extent="),
        (lambda f: f.rename(y="j"), {}, "j: 10.*dims="),
        (lambda f: f[:, :0], {}, "empty"),
        (lambda f: f.values, {"dims": DIMS}, "one name for each axis"),
        (lambda f: f.astype(str), {}, "numbers"),
        (lambda f: f, {"dt": -1}, "dt to be a positive"),
        (lambda f: f, {"dt": "1s"}, "dt to be a positive"),
        (lambda f: f, {"extent": (1, 2, 3)}, "one for each of the axes"),
        (lambda f: f, {"extent": np.nan}, "extent of x"),
        (lambda f: f, {"boundary": "open"}, "one of .*no_flux"),
        (lambda f: f, {"channels": ["u", "u"]}, "2 different channel names"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(fields, change, options, message):
    with pytest.raises(ValueError, match=message):
        lk.as_fields(change(fields), **options)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ((0, 0, 1, 2, 3), "NaN in trajectory 0, time index 0, x index 2, y index 3, channel 'v'"),
        ((1, 5, 0, 0, 0), "NaN in trajectory 1, time index 5, x index 0"),
        ((1, 3), "NaN in trajectory 1, time index 3"),
        ((0, 0), "NaN in trajectory 0, time index 0"),
        ((2,), "trajectory 2 is NaN throughout"),
        ((slice(None), slice(None), 1), "a channel is NaN throughout"),
    ],
)
def test_stray_nan_is_neither_a_mask_nor_padding(fields, place, message):
    damaged = fields.copy()
    damaged[place] = np.nan
    with pytest.raises(ValueError, match=message):
        Trajectories(damaged)


def axis_found(values):
    return grid_of(xr.DataArray(values, dims=DIMS)).axes[0]


@given(seed=seeds, size=st.integers(8, 200), slope=st.floats(0, 5), n_lines=st.sampled_from([1, 3, 40]))
def test_periodic_noise_and_turbulence_stay_periodic(seed, size, slope, n_lines):
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=(1, n_lines, size)))
    axis = axis_found(np.fft.irfft(spectrum / (1 + np.arange(size // 2 + 1)) ** slope, size))
    assert (axis.boundary, axis.size) == ("periodic", size)


@pytest.mark.parametrize(
    "wave",
    [
        lambda x, t: (x - 0.3 * t) % 1,  # a shock that starts on the seam
        lambda x, t: np.sign(np.sin(2 * np.pi * (x - t))),
        lambda x, t: np.tanh(30 * np.sin(2 * np.pi * x)) + 0 * t,  # a front that stays on it
        lambda x, t: np.exp(-100 * (x - 0.5) ** 2 - t),
        lambda x, t: np.cos(2 * np.pi * x) * np.exp(-t),
        lambda x, t: np.where(t > 0.3, x - 0.5, -np.sin(2 * np.pi * x)),  # a shock that forms on it
        lambda x, t: 0 * x * t + 3,
    ],
)
def test_shocks_and_symmetric_fields_stay_periodic(wave):
    axis = axis_found(wave((np.arange(64) + 0.5) / 64, np.linspace(0, 1, 30)[None, :, None]))
    assert (axis.boundary, axis.size) == ("periodic", 64)


@pytest.mark.parametrize("centering", ["cell", "node"])
@pytest.mark.parametrize(("boundary", "shape"), [("no_flux", np.cos), ("fixed", np.sin)])
@given(seed=seeds, size=st.integers(24, 300), n_trajectories=st.sampled_from([1, 8]))
def test_heat_between_walls_is_recognised(boundary, shape, centering, seed, size, n_trajectories):
    x = np.linspace(0, 1, size) if centering == "node" else (np.arange(size) + 0.5) / size
    k, t = np.pi * np.arange(1, 6), np.linspace(0, 0.02, 20)[:, None]
    modes = np.random.default_rng(seed).normal(size=(n_trajectories, 1, 5)) * np.exp(-(k**2) * t)
    axis = axis_found((modes @ shape(np.outer(k, x))).astype("f4"))
    assert (axis.boundary, axis.centering, axis.size) == (boundary, centering, size)


def test_a_periodic_start_does_not_hide_walls():
    x, k = (np.arange(64) + 0.5) / 64, np.arange(64)
    modes = scipy.fft.dct(np.sin(2 * np.pi * x)) * np.exp(-((np.pi * k) ** 2) * np.linspace(0, 0.02, 30)[:, None])
    assert axis_found(scipy.fft.idct(modes)[None]).boundary == "no_flux"


def test_each_axis_has_its_own_boundary_and_a_noisy_gradient_is_no_period():
    t, x, y = np.ogrid[:20, 0:1:33j, 0:1:20j]
    channel = np.sin(2 * np.pi * x - t) * (1 + y) + 3 * y + 0.1 * np.random.default_rng(0).normal(size=(20, 1, 20))
    axes = grid_of(xr.DataArray(channel, dims=("time", "x", "y"))).axes
    assert [(axis.boundary, axis.size) for axis in axes] == [("periodic", 32), ("no_flux", 20)]


def test_a_history_takes_from_the_model_what_it_leaves_open(fields):
    history = Trajectories(fields.drop_attrs().isel(channel=[1, 0], trajectory=0))
    assert history.grid.axes[1].boundary == "periodic"
    history.check_fits(GRID)
    assert history.grid.axes[1].boundary == "no_flux" and history.grid.channels == ("u", "v")
    assert_array_equal(history.read([0], [0], 6), np.moveaxis(fields.values[:1], 2, -1))
    assert Trajectories(fields.isel(time=3).assign_coords(x=fields.x + 7)).check_fits(GRID).lengths.tolist() == [1] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f[:, ::2], "time step is 0.5 s.* 1 s.*dt=0.5"),
        (lambda f: f.drop_vars("time"), "1 frame.*dt=0.5"),
        (lambda f: f.isel(x=slice(5)), "extent in x is 3"),
        (lambda f: f.isel(y=0), "2-D grid"),
        (lambda f: f.isel(channel=0), "2 channel"),
        (lambda f: f.assign_coords(channel=["u", "w"]), "'w'"),
        (lambda f: f * 1j, "fitted on real"),
        (lambda f: lk.as_fields(f, boundary="periodic"), "y boundary is no_flux"),
    ],
)
def test_a_history_that_does_not_fit_is_refused(fields, change, message):
    with pytest.raises(ValueError, match=message):
        Trajectories(change(fields)).check_fits(GRID)


def test_no_single_burgers_trajectory_is_taken_for_walled(samples):
    runs = lk.open_fields(samples / "burgers_ensemble.pt").values[:400]
    assert {axis_found(run[None]).boundary for run in runs} == {"periodic"}


@pytest.mark.parametrize("wave", [lambda x, t: np.sin(5 * x - t), lambda x, t: (x - 0.5) ** 2 * (1 + t), np.add])
def test_a_field_that_is_cut_off_is_not_periodic(wave):
    assert axis_found(wave(np.linspace(0, 1, 20), np.linspace(0, 3, 30)[None, :, None])).boundary == "no_flux"
