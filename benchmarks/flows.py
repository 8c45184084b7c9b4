"""The simulated Navier–Stokes sets, solved on 128² and sampled to 64². They are kept in build/flows."""

import numpy as np
import xarray as xr
from measuring import ROOT

import lgnkm_nb as lk


def flow(viscosity: float, n_trajectories: int, n_frames: int, seed: int = 0, dt: float = 1.0) -> xr.DataArray:
    path = ROOT / f"build/flows/{viscosity:g}-{n_trajectories}x{n_frames}-{seed}-{dt:g}.npy"
    options = dict(viscosity=viscosity, seed=seed, dt=dt, progress=False)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        fields = lk.simulate("navier_stokes", n_trajectories=n_trajectories, n_frames=n_frames, **options)
        np.save(partial := path.with_suffix(".partial.npy"), fields.values)
        partial.replace(path)
    one = lk.simulate("navier_stokes", n_trajectories=1, n_frames=1, **options)
    coordinates = dict(time=("time", dt * np.arange(1, n_frames + 1), one.time.attrs), x=one.x, y=one.y)
    return lk.as_fields(xr.DataArray(np.load(path), coordinates, one.dims, one.name, one.attrs))


def benchmark(viscosity: float) -> tuple[xr.DataArray, xr.DataArray]:
    """Trajectories to train on, of which `fit` holds a tenth out, and 200 to test on."""
    fields = flow(viscosity, 500 if viscosity == 1e-4 else 1200, 50 if viscosity == 1e-3 else 20)
    return fields[:-200], fields[-200:]
