"""What `simulate` promises of every system: conventions, repeatability and refusals."""

import numpy as np
import pytest
import torch
import xarray as xr

import lgnkm_nb as lk
from lgnkm_nb.data.fields import grid_of

SMALL = {
    "navier_stokes": {"shape": (12, 9), "resolution": 24},
    "fitzhugh_nagumo": {"shape": (12, 9), "boundary": ("no_flux", "periodic"), "observe": ("u", "v")},
    "burgers": {"shape": 33},
    "advection_diffusion": {"shape": (6, 5, 7), "extent": (1, 2, 3), "velocity": (1, 0, -0.5)},
    "wave": {"shape": (12, 9), "boundary": "fixed", "observe": ("displacement", "velocity")},
    "schrodinger": {},
}


def small(system, **options):
    return lk.simulate(system, **{"n_trajectories": 3, "n_frames": 3} | SMALL[system] | options)


@pytest.mark.parametrize("system", SMALL)
def test_trajectories_depend_only_on_seed_and_index(system):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    fields = small(system, seed=5)
    assert torch.equal(before[0], torch.get_rng_state()) and np.array_equal(before[1], np.random.get_state()[1])
    assert fields.identical(small(system, seed=5))
    assert np.allclose(fields[:1], small(system, seed=5, n_trajectories=1), atol=1e-4)
    assert not np.allclose(fields[0], fields[1], atol=0.01)
    assert not np.allclose(fields, small(system, seed=6), atol=0.01)


@pytest.mark.parametrize("system", SMALL)
def test_results_are_fields_that_netcdf_can_store(system, tmp_path):
    fields = small(system)
    assert lk.as_fields(fields) is fields
    assert fields.dtype == ("complex64" if system == "schrodinger" else "float32")
    fields.real.assign_attrs(fields.attrs).to_netcdf(tmp_path / "run.nc", engine="scipy")
    stored = xr.load_dataarray(tmp_path / "run.nc", engine="scipy")
    assert np.array_equal(stored, fields.real)
    assert all(np.array_equal(stored.attrs[name], value) for name, value in fields.attrs.items())


def test_coordinates():
    assert small("navier_stokes")["time"].values.tolist() == [1, 2, 3]
    fibre = grid_of(small("schrodinger"))
    assert (fibre.time_units, fibre.axes[0].units, fibre.axes[0].extent, fibre.dt) == ("km", "ps", 100, 0.166)
    walls = small("wave", extent=(6, 9))
    assert np.allclose(walls["y"], np.arange(9) + 0.5) and walls["y"].attrs["centering"] == "cell"
    assert np.array_equal(small("wave", extent=(6, 9), observe="velocity"), walls.sel(channel="velocity"))


def test_batches_join_up():
    many = lk.simulate("advection_diffusion", shape=(128, 128), n_frames=1, n_trajectories=6)
    assert len(np.unique(many[:, 0, 0, 0])) == 6
    assert np.allclose(lk.simulate("advection_diffusion", initial=many.isel(time=0), n_frames=1), many, atol=1e-6)


@pytest.mark.parametrize("system", ["fitzhugh_nagumo", "wave"])
def test_a_frame_in_any_order_continues_the_run(system):
    fields = small(system)
    frame = fields.isel(time=1, channel=[1, 0], x=slice(None, None, -1)).T
    kept = frame.copy()
    later = lk.simulate(system, initial=frame, n_frames=2, observe=SMALL[system]["observe"])
    assert np.allclose(later, fields[:, 1:], atol=5e-3) and frame.identical(kept)
    assert np.allclose(later["x"], fields["x"])


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor, list])
def test_a_rough_initial_state_is_the_first_frame(convert):
    start = np.random.default_rng(0).standard_normal(64)
    assert np.allclose(lk.simulate("burgers", initial=convert(start), n_frames=2)[0, 0], start, atol=1e-6)


@pytest.mark.parametrize("system", ["burgers", "advection_diffusion", "wave"])
def test_random_states_excite_exactly_the_band(system):
    start = lk.simulate(system, shape=32, n_frames=1, max_wavenumber=5, amplitude=3)[:, 0].values
    assert np.allclose(start.std(-1), 3)
    assert np.flatnonzero(abs(np.fft.rfft(start)).max(0) > 1e-4).tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        ("heat", {}, "navier_stokes, fitzhugh_nagumo"),
        ("burgers", {"nu": 1}, "no option nu.*viscosity.*n_trajectories"),
        ("burgers", {"viscosity": 0}, "viscosity must be a finite number above 0"),
        ("burgers", {"viscosity": "0.1"}, "viscosity must be"),
        ("burgers", {"dt": np.nan}, "dt must be"),
        ("burgers", {"n_frames": 2.5}, "n_frames must be a whole number"),
        ("burgers", {"seed": -1}, "seed must be"),
        ("burgers", {"device": "abacus"}, "device must be.*cpu"),
        ("burgers", {"shape": (8, 8)}, "1 axes"),
        ("burgers", {"shape": 8, "max_wavenumber": 4}, "max_wavenumber of 3"),
        ("burgers", {"initial": np.full(8, np.nan)}, "finite real"),
        ("burgers", {"initial": np.ma.masked_less(np.arange(8), 1)}, "finite real"),
        ("burgers", {"initial": np.ones(8, complex)}, "finite real"),
        ("burgers", {"initial": np.ones((2, 8)), "n_trajectories": 3}, "holds 2 states"),
        ("burgers", {"viscosity": 1e-9, "n_trajectories": 1, "tolerance": 1e-4}, "too fine"),
        ("navier_stokes", {"n_trajectories": 10**6}, r"327\.7 GB"),
        ("navier_stokes", {"resolution": 10**5}, "GB"),
        ("navier_stokes", {"boundary": "fixed"}, "periodic"),
        ("navier_stokes", {"forcing": 1e30, "resolution": 8}, "diverges"),
        ("wave", {"observe": "u"}, "displacement"),
        ("wave", {"initial": np.ones(8), "shape": 8}, "displacement and velocity"),
        ("advection_diffusion", {"initial": np.ones((8, 8))}, "Pass shape="),
        ("advection_diffusion", {"boundary": "fixed", "velocity": 1}, "velocity must be 0 along x"),
        ("advection_diffusion", {"velocity": (1, 2)}, "each of the 1 axes"),
        ("advection_diffusion", {"amplitude": 1e60}, "overflows"),
    ],
)
def test_bad_requests_are_refused(system, options, message):
    with pytest.raises(ValueError, match=message):
        lk.simulate(system, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("system", SMALL)
def test_cuda_agrees_with_cpu(system):
    assert np.allclose(small(system, device="cuda"), small(system, device="cpu"), atol=1e-3)
