"""From a file to a spectrum and a forecast."""

import numpy as np
import pytest
import xarray as xr

import lgnkm_nb as lk
from lgnkm_nb.data import trajectories


def small_model():
    return lk.LGNKM(n_in=2, n_out=2, rank=2, modes=2, width=4)


@pytest.mark.parametrize("name", ["burgers_ensemble.pt", "burgers.mat", "kdv.mat", "temperature_profile.nc"])
def test_real_files(samples, name):
    fields = lk.open_fields(samples / name)[:8, :40]
    model = small_model().fit(fields, epochs=1, progress=False)
    forecast = model.predict(fields, t=[0.5, 2])
    assert np.isfinite(forecast).all() and forecast.x.identical(fields.x)
    assert np.isfinite(model.spectrum().eigenvalue).all()


def test_a_streamed_ocean_trains_as_it_does_in_memory_and_its_forecast_lines_up(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(280, 1, (24, 9, 12))
    values[:, 2:4, 5] = np.nan
    coords = {
        "time": xr.date_range("2000", periods=24, freq="MS"),
        "lat": np.linspace(40, -40, 9),
        "lon": np.arange(12) * 30,
    }
    sst = xr.DataArray(values, coords, tuple(coords))
    sst.to_netcdf(tmp_path / "sst.nc", engine="h5netcdf")
    in_memory = small_model().fit(sst, epochs=2, progress=False)
    monkeypatch.setattr(trajectories, "RESIDENT_BYTES", 0)
    streamed = small_model().fit(lk.open_fields(tmp_path / "sst.nc"), epochs=2, progress=False)
    forecast = streamed.predict(sst[-2:], t=[3e6])
    assert forecast.equals(in_memory.predict(sst[-2:], t=[3e6])) and forecast.dims == ("lead", "lat", "lon")
    assert forecast.lat.equals(sst.lat) and np.array_equal(forecast[0].isnull(), sst[0].isnull())
