"""The simulated Navier–Stokes sets, solved on 128² and sampled to 64². They are kept in build/flows."""

import xarray as xr

from lgnkm_nb.reproduction.cache import Simulation
from lgnkm_nb.reproduction.records import ROOT


def flow(viscosity: float, n_trajectories: int, n_frames: int, seed: int = 0, dt: float = 1.0) -> xr.DataArray:
    options = dict(viscosity=viscosity, n_trajectories=n_trajectories, n_frames=n_frames, seed=seed, dt=dt)
    return Simulation("navier_stokes", options).training(ROOT / "build/flows")


def benchmark(viscosity: float) -> tuple[xr.DataArray, xr.DataArray]:
    """Trajectories to train on, of which `fit` holds a tenth out, and 200 to test on."""
    fields = flow(viscosity, 500 if viscosity == 1e-4 else 1200, 50 if viscosity == 1e-3 else 20)
    return fields[:-200], fields[-200:]
