"""Each layout, written as its own writer does. Values are noise, so any swapped or reversed axis shows."""

import ast
import pickle
import re

import h5py
import numpy as np
import pytest
import scipy.io
import torch
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import lgnkm_nb as lk
from lgnkm_nb.data import layout, trajectories
from lgnkm_nb.data.coordinates import MONTH
from lgnkm_nb.data.fields import grid_of
from lgnkm_nb.data.lazy import is_lazy
from lgnkm_nb.data.trajectories import Trajectories


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


def write_hdf5(path, arrays, attrs=None):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
        for name, values in (attrs or {}).items():
            (file[name] if name in file else file.create_group(name)).attrs.update(values)
    return path


def write_v73(path, arrays, **options):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            if np.iscomplexobj(values):
                values = np.rec.fromarrays([values.real, values.imag], names="real,imag")
            file.create_dataset(name, data=values.T, **(options if name == "u" else {})).attrs["MATLAB_class"] = (
                np.bytes_("single")
            )
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def summary(fields):
    grid = grid_of(fields)
    return pytest.approx((grid.dt, *(axis.extent for axis in grid.axes))), [axis.boundary for axis in grid.axes]


matlab = pytest.mark.parametrize("save", [scipy.io.savemat, write_v73])


@matlab
def test_fno_benchmark(tmp_path, save):
    u, path = noise(3, 10, 10, 10), tmp_path / "ns.mat"
    save(path, {"u": u, "a": noise(3, 10, 10, seed=1), "t": np.arange(1, 11, dtype="f4")[None] / 4})
    for fields in lk.open_fields(path), lk.open_fields(path, variable="u", dims=("trajectory", "x", "y", "time")):
        assert_array_equal(fields, u.transpose(0, 3, 1, 2))
        assert summary(fields) == ((0.25, 1, 1), ["periodic"] * 2) and fields.time[0] == 0.25
        assert is_lazy(fields) == (save is write_v73)
    overridden = lk.open_fields(path, dt=2, extent=(3, 4), boundary={"y": "no_flux"})
    assert summary(overridden) == ((2, 3, 4), ["periodic", "no_flux"])


@matlab
def test_pinn_file_with_a_complex_field_and_both_endpoints(tmp_path, save):
    x, t = np.linspace(-5, 5, 33), np.linspace(0, 1, 21)
    u = np.exp(1j * (np.pi * x[:, None] / 5 - t))
    save(tmp_path / "nls.mat", {"uu": u, "x": x[None], "tt": t[:, None], "X": x[:, None] + 0 * t})
    fields = lk.open_fields(tmp_path / "nls.mat")
    assert_array_equal(fields[0], u[:-1].T)
    assert summary(fields) == ((0.05, 10), ["periodic"])


@matlab
def test_pinn_file_between_fixed_walls_with_imaginary_rounding(tmp_path, save):
    x, t = np.linspace(-1, 1, 33), np.linspace(0, 1, 21)
    u = np.sin(np.pi * x[:, None]) * np.exp(-t)
    save(tmp_path / "heat.mat", {"usol": u + 1e-9j * noise(33, 21), "x": x[:, None], "t": t[:, None]})
    fields = lk.open_fields(tmp_path / "heat.mat")
    assert_array_equal(fields[0], u.T, strict=True)
    assert summary(fields) == ((0.05, 2), ["fixed"])


def suggested_options(path, **options):
    with pytest.raises(ValueError) as error:
        lk.open_fields(path, **options)
    calls = [ast.parse(call, mode="eval").body for call in re.findall(r"lk\.open_fields\(.*\)", str(error.value))]
    assert calls and all(call.args[0].value == str(path) for call in calls)
    return [{option.arg: ast.literal_eval(option.value) for option in call.keywords} for call in calls]


def test_equal_lengths_settle_nothing_and_each_suggested_call_works(tmp_path):
    u, path = noise(9, 9), tmp_path / "square.mat"
    scipy.io.savemat(path, {"u": u, "v": -u, "x": np.arange(9) * 2, "t": np.arange(9) * 3})
    assert suggested_options(path) == [{"variable": "u"}, {"variable": ["u", "v"]}]
    time_first, time_last = (lk.open_fields(path, **options) for options in suggested_options(path, variable="u"))
    assert_array_equal(time_first[0], u)
    assert_array_equal(time_last[0], u.T)
    assert summary(time_last) == ((3, 18), ["periodic"])


def test_apebench_needs_dims(tmp_path):
    u = noise(3, 6, 2, 12)
    np.save(tmp_path / "ks.npy", np.asfortranarray(u))
    as_2d, as_channels = (lk.open_fields(tmp_path / "ks.npy", **o) for o in suggested_options(tmp_path / "ks.npy")[:2])
    assert as_2d.dims[2:] == ("x", "y") and as_channels.dims[2:] == ("channel", "x") and is_lazy(as_channels)
    assert_array_equal(as_channels, u)
    assert (as_2d.time.units, as_2d.x.units) == ("frame", "domain")


def test_neuraloperator(tmp_path):
    y = torch.from_numpy(noise(3, 12, 12))
    torch.save({"x": y[:, 0], "y": y, "visc": 0.01}, tmp_path / "burgers.pt")
    assert_array_equal(lk.open_fields(tmp_path / "burgers.pt"), y)


def test_pdebench_1d_and_compressible_flow(tmp_path):
    grid = {"x-coordinate": (np.arange(12, dtype="f4") + 0.5) / 6, "t-coordinate": np.arange(6, dtype="f4") / 100}
    fields = lk.open_fields(write_hdf5(tmp_path / "1d.hdf5", {"tensor": noise(3, 5, 12), **grid}))
    assert_array_equal(fields, noise(3, 5, 12))
    assert summary(fields) == ((0.01, 2), ["periodic"])
    flow = dict(zip(["density", "pressure", "Vx", "Vy"], noise(4, 3, 5, 12, 12)))
    fields = lk.open_fields(write_hdf5(tmp_path / "cfd.hdf5", {**flow, **grid, "y-coordinate": np.arange(12) / 4}))
    assert_array_equal(fields, np.stack(list(flow.values()), axis=2))
    assert grid_of(fields).channels == tuple(flow) and summary(fields) == ((0.01, 2, 3), ["periodic"] * 2)
    assert_array_equal(lk.open_fields(tmp_path / "cfd.hdf5", variable="Vy"), flow["Vy"])


def test_pdebench_diffusion_reaction(tmp_path):
    data, arrays = noise(3, 5, 10, 10, 2), {}
    for i, sample in enumerate(data):
        grid = {"x": (np.arange(10) + 0.5) / 5 - 1, "y": (np.arange(10) + 0.5) / 10, "t": np.arange(5) / 20}
        arrays |= {f"{i:04d}/data": sample} | {f"{i:04d}/grid/{name}": values for name, values in grid.items()}
    fields = lk.open_fields(write_hdf5(tmp_path / "react.h5", arrays))
    assert_array_equal(fields, data.transpose(0, 1, 4, 3, 2))
    assert summary(fields) == ((0.05, 2, 1), ["no_flux"] * 2) and is_lazy(fields)
    assert_array_equal(lk.open_fields(tmp_path / "react.h5", variable="v"), fields.sel(channel="v"))


def test_pdebench_incompressible_flow(tmp_path):
    velocity, particles, t = noise(2, 7, 9, 10, 2), noise(2, 7, 9, 10, 1), np.tile(np.arange(7) / 2, (2, 1))
    velocity[:, 4:] = particles[:, 4:] = t[:, 4:] = 0
    arrays = {"velocity": velocity, "particles": particles, "force": noise(2, 9, 10, 2), "t": t}
    fields = lk.open_fields(write_hdf5(tmp_path / "ns.h5", arrays, {"/": {"latestIndex": 3}}))
    assert_array_equal(fields, np.moveaxis(np.concatenate([velocity, particles], -1)[:, :4], -1, 2))
    assert summary(fields) == ((0.5, 1, 1), ["no_flux"] * 2)


def test_the_well(tmp_path):
    scalars = {"pressure": noise(2, 5, 9, 10), "forcing": noise(5, 9, 10), "depth": noise(2, 10)}
    velocity, stress = noise(2, 5, 9, 10, 2), noise(2, 5, 9, 10, 2, 2)
    arrays = {f"t0_fields/{name}": values for name, values in scalars.items()}
    arrays |= {"t1_fields/velocity": velocity, "t2_fields/stress": stress}
    arrays |= {
        "dimensions/time": np.arange(5) / 4,
        "dimensions/x": np.arange(9) / 3,
        "dimensions/y": np.arange(10) + 0.5,
    }
    attrs = {
        "dimensions": {"spatial_dims": ["x", "y"]},
        "t0_fields": {"field_names": list(scalars)},
        "t1_fields": {"field_names": ["velocity"]},
        "t2_fields": {"field_names": ["stress"]},
        "t0_fields/forcing": {"sample_varying": False, "time_varying": True},
        "t0_fields/depth": {"sample_varying": True, "time_varying": False, "dim_varying": [False, True]},
        "boundary_conditions/x_periodic": {"associated_dims": ["x"], "bc_type": "PERIODIC"},
        "boundary_conditions/y_wall": {"associated_dims": ["y"], "bc_type": "Wall"},
    }
    fields = lk.open_fields(write_hdf5(tmp_path / "well.hdf5", arrays, attrs))
    assert grid_of(fields).channels[:6] == ("pressure", "forcing", "velocity_x", "velocity_y", "stress_xx", "stress_xy")
    assert summary(fields) == ((0.25, 3, 10), ["periodic", "no_flux"]) and is_lazy(fields)
    assert_array_equal(fields[1, :, 1], scalars["forcing"])
    assert_array_equal(fields.sel(channel="velocity_y"), velocity[..., 1])
    assert_array_equal(fields.sel(channel="stress_xy"), stress[..., 0, 1])
    assert_array_equal(lk.open_fields(tmp_path / "well.hdf5", variable="depth")[:, 3, 4], scalars["depth"])


def write_dedalus_sets(folder, u, times):
    for number, frames in enumerate(np.array_split(np.arange(len(u)), 11), start=1):
        with h5py.File(folder / f"snapshots_s{number}.h5", "w") as file:
            scales = {"sim_time": times[frames], "x_hash_3fa": np.arange(9) / 3, "z_hash_77c": np.arange(10) / 5}
            for name, values in scales.items():
                file.create_dataset(f"scales/{name}", data=values).make_scale(name.split("_hash")[0])
            for name, values in {"b": u[frames, 0] + 1, "u": u[frames], "energy": u[frames, 0, :1, :1]}.items():
                task = file.create_dataset(f"tasks/{name}", data=values)
                for axis, label, scale in zip((0, values.ndim - 2, values.ndim - 1), "txz", scales):
                    task.dims[axis].label = "constant" if name == "energy" and axis else label
                    if name != "energy":
                        task.dims[axis].attach_scale(file[f"scales/{scale}"])


def test_dedalus_sets_join_in_numeric_order(tmp_path):
    u, times = noise(21, 2, 9, 10), np.arange(21) / 4
    write_dedalus_sets(tmp_path, u, times)
    fields = lk.open_fields(tmp_path / "snapshots_s*.h5")
    assert_array_equal(fields[0], np.concatenate([u[:, :1] + 1, u], axis=1))
    assert grid_of(fields).channels == ("b", "u_x", "u_z") and summary(fields) == ((0.25, 3, 2), ["periodic"] * 2)
    times[12:] += 0.1
    write_dedalus_sets(tmp_path, u, times)
    with pytest.raises(ValueError, match="uneven.*index 11 to 12"):
        lk.open_fields(tmp_path, variable="b")


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("engine", ["h5netcdf", "scipy", "zarr"])
def test_packed_masked_monthly_ocean(tmp_path, engine):
    sst = np.round(noise(12, 1, 26, 9) + 280, 2)
    sst[3:5, :, :, 4] = np.nan
    months = xr.date_range("1001-01-01", periods=26, freq="MS", calendar="noleap", use_cftime=True)
    coords = {"lon": np.arange(12) * 30.0, "level": [5.0], "time": months, "lat": np.linspace(40, -40, 9)}
    stored = xr.Dataset({"sst": (tuple(coords), sst), "land": (("lon", "lat"), np.isnan(sst[:, 0, 0]))}, coords)
    stored["time_bounds"] = ("time", "nv"), np.zeros((26, 2))
    stored.time.attrs["bounds"], stored.time.encoding["units"] = "time_bounds", "days since 0001-01-01"
    stored.sst.encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -999}
    stored.to_zarr(tmp_path / "sst") if engine == "zarr" else stored.to_netcdf(tmp_path / "sst", engine=engine)
    fields = lk.open_fields(tmp_path / "sst")
    assert_allclose(fields[0], sst[:, 0, :, ::-1].transpose(1, 0, 2), atol=1e-4)
    assert (
        summary(fields) == ((MONTH, 360, 90), ["periodic", "no_flux"]) and fields.time.units == "s" and is_lazy(fields)
    )
    assert np.argwhere(~Trajectories(fields).mask).tolist() == [[3, 4, 0], [4, 4, 0]]


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_fields_survive_being_saved(tmp_path, engine):
    options = {"dims": ("trajectory", "time", "channel", "x"), "boundary": "fixed", "channels": ["n", "phi"]}
    fields = lk.as_fields(noise(2, 5, 2, 9), dt=0.1, **options)
    fields.to_netcdf(tmp_path / "saved.nc", engine=engine)
    reopened = lk.open_fields(tmp_path / "saved.nc")
    assert grid_of(reopened) == grid_of(fields) and reopened.equals(fields)


def test_glob_of_own_files_with_unequal_lengths_and_big_endian_integers(tmp_path):
    runs = {number: (100 * noise(2, 10, length, seed=number)).astype(">i2") for number, length in [(2, 5), (10, 7)]}
    for number, (n, phi) in runs.items():
        arrays = {
            "log": np.zeros((0, 3)),
            "out/n": n,
            "out/phi": phi,
            "t": number + np.arange(n.shape[1]) / 2,
            "mesh/x": np.arange(10),
        }
        write_hdf5(tmp_path / f"run_{number}.h5", arrays)
    fields = lk.open_fields(str(tmp_path / "run_*.h5"), variable=["phi", "n"])
    assert is_lazy(fields) and fields.dtype == np.float32 and summary(fields) == ((0.5, 10), ["periodic"])
    assert Trajectories(pickle.loads(pickle.dumps(fields))).lengths.tolist() == [5, 7]
    assert_array_equal(fields[0, :5], runs[2][::-1].transpose(2, 0, 1))
    write_hdf5(tmp_path / "run_11.h5", {**arrays, "t": np.arange(7)})
    with pytest.raises(ValueError, match="run_10.h5 and .*run_11.h5.* differ in time"):
        lk.open_fields(tmp_path / "run_*.h5", variable="n")


def test_a_file_for_each_frame_and_a_group_for_each_run(tmp_path):
    u = noise(3, 9, 10)
    for i, frame in enumerate(u):
        write_hdf5(tmp_path / f"step{i}.h5", {"u": frame, "time": 0.2 * i})
    fields = lk.open_fields(tmp_path / "step*.h5", dims=("x", "y"))
    assert_array_equal(fields, u[None])
    assert grid_of(fields).dt == 0.2
    write_hdf5(tmp_path / "runs.h5", {f"run{i}/u": run for i, run in enumerate(u)})
    assert_array_equal(lk.open_fields(tmp_path / "runs.h5", dims=("time", "x")), u)


WRITERS = {
    "v5.mat": lambda path, u: scipy.io.savemat(path, {"u": u}),
    "v73.mat": lambda path, u: write_v73(path, {"u": u}),
    "a.npy": np.save,
    "a.npz": np.savez,
    "a.pt": lambda path, u: torch.save(torch.from_numpy(u), path),
    "v3.nc": lambda path, u: xr.DataArray(u, dims=("time", "x")).to_netcdf(path, engine="scipy"),
}


@pytest.mark.filterwarnings("ignore:Cannot close a netcdf_file")
@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files_are_named(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, noise(50, 60))
    assert_array_equal(lk.open_fields(path, dims=("time", "x"))[0], noise(50, 60))
    for size in (path.stat().st_size * 2 // 3, 20, 0):
        cut = tmp_path / f"{size}{name}"
        cut.write_bytes(path.read_bytes()[:size])
        with pytest.raises(ValueError, match=f"{cut.name}.*(truncated|corrupt)"):
            lk.open_fields(cut, dims=("time", "x"))


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["a.pt", "a.npy", "a.npz"])
def test_pickled_objects_are_never_loaded(tmp_path, name):
    objects = np.array([Touches(tmp_path / "ran")])
    torch.save({"y": objects[0]}, tmp_path / name) if name == "a.pt" else WRITERS[name](tmp_path / name, objects)
    with pytest.raises(ValueError, match=name):
        lk.open_fields(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("shape", [(10**9, 10**6, 64), (2, 10**5, 10**5), (10**6, 1000, 1000)])
def test_an_enormous_declared_shape_is_refused_with_its_size(tmp_path, shape):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("u", shape, "i1", chunks=(1, 8, 8))
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB"):
        lk.open_fields(tmp_path / "huge.h5", dims=("time", "x", "y"))


def test_missing_files_and_variables(tmp_path):
    with pytest.raises(FileNotFoundError, match="No file matches"):
        lk.open_fields(tmp_path / "run_*.h5")
    with pytest.raises(ValueError, match=r"'u' \(4, 9\).*no 'w'"):
        lk.open_fields(write_hdf5(tmp_path / "a.h5", {"u": noise(4, 9)}), variable="w")


@pytest.mark.parametrize(
    "options", [{}, {"chunks": True, "compression": 1}, {"chunks": (20, 11, 12, 1), "compression": 1}]
)
def test_streaming_through_a_scratch_copy_equals_memory(tmp_path, monkeypatch, options):
    monkeypatch.setattr(trajectories, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(layout, "TILE_BYTES", 2**17)
    copies, make = [], layout._scratch
    monkeypatch.setattr(layout, "_scratch", lambda *args: copies.append(make(*args)) or copies[-1])
    u = noise(60, 12, 11, 20)
    u[:, 2, 3], u[7, ..., 15:], u[9, 5, 6, 4] = np.nan, np.nan, np.inf
    write_v73(tmp_path / "ns.mat", {"u": u, "a": u[..., 0]}, **options)
    fields = lk.open_fields(tmp_path / "ns.mat")
    streamed, resident = Trajectories(fields[10:]), Trajectories(fields[10:].compute())
    which, start = np.arange(50)[::-1], np.arange(50) % 12
    assert_array_equal(streamed.read(which, start, 8), resident.read(which, start, 8))
    assert streamed.fingerprint() == resident.fingerprint() != Trajectories(fields[10:] + 1).fingerprint()
    whole = Trajectories(fields)
    assert whole.lengths[6:9].tolist() == [20, 15, 20] and len(copies) == 1 and is_lazy(fields)
    with pytest.raises(ValueError, match="infinity in trajectory 9, time index 4, x index 5, y index 6"):
        whole.read([9], [2], 8)


def test_a_file_in_reading_order_is_never_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(trajectories, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(layout, "TILE_BYTES", 2**17)
    monkeypatch.delattr(layout, "_scratch")
    u = noise(6, 20, 32, 32)
    fields = lk.open_fields(write_hdf5(tmp_path / "a.h5", {"u": u}), dims=("trajectory", "time", "x", "y"))
    for which in ([5, 2, 0], [4, 3, 1]):
        assert_array_equal(Trajectories(fields[..., ::4, ::4]).read(which, 2, 10)[..., 0], u[which, 2:12, ::4, ::4])


@pytest.mark.parametrize(
    ("name", "shape", "steps", "boundary"),
    [
        ("burgers_ensemble.pt", (800, 17, 16), (1, 1), "periodic"),
        ("burgers.mat", (1, 101, 256), (0.1, 16), "periodic"),
        ("kdv.mat", (1, 201, 512), (0.005, 2), "periodic"),
        ("temperature_profile.nc", (1, 3660, 80), (1, 80 * 0.12884024), "no_flux"),
    ],
)
def test_real_files_open_with_no_options(samples, name, shape, steps, boundary):
    fields = lk.open_fields(samples / name)
    assert fields.shape == shape and fields.dtype == np.float64 and summary(fields) == (steps, [boundary])
    assert Trajectories(fields).mask is None
