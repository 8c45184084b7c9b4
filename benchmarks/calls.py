"""Seconds for each public call on small and large inputs, and how a fit grows with data and rank. Run it when idle."""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr
from measuring import peak_gigabytes, record, timed

import lgnkm_nb as lk

SHAPES = [(64,), (4096,), (24, 15), (256, 256), (12, 11, 10), (32, 32, 32)]


def drifting(shape: tuple[int, ...], n_trajectories: int) -> xr.DataArray:
    options = dict(shape=shape, n_frames=20, velocity=(0.3,) * len(shape), progress=False)
    return lk.simulate("advection_diffusion", n_trajectories=n_trajectories, **options)


def every_call(shape: tuple[int, ...], folder: Path) -> None:
    seconds, model = {}, lk.LGNKM()
    fields, seconds["simulate"] = timed(drifting, shape, 20)
    fields.to_netcdf(folder / "fields.nc")
    calls = {
        "open_fields": lambda: lk.open_fields(folder / "fields.nc").load().close(),
        "fit, one epoch": lambda: model.fit(fields, epochs=1, progress=False),
        "predict": lambda: model.predict(fields, 3 * model.grid.dt),
        "error": lambda: model.error(fields),
        "spectrum": model.spectrum,
        "spectrum(fields)": lambda: model.spectrum(fields),
        "linear_spectrum": lambda: lk.linear_spectrum(fields),
        "save": lambda: model.save(folder / "model.safetensors"),
        "load": lambda: lk.load(folder / "model.safetensors"),
        "distances": lambda: lk.distances(list(fields), progress=False),
    }
    seconds |= {name: timed(call)[1] for name, call in calls.items()}
    record("calls", dict(grid="×".join(map(str, shape))), **seconds)


def growth(n_trajectories: int, rank: int) -> None:
    """The second of two epochs, on 32²."""
    fields = drifting((32, 32), n_trajectories)
    curve = lk.LGNKM(rank=rank).fit(fields, epochs=2, validation=0, progress=False).learning_curve
    seconds, steps = np.diff(curve.seconds).item(), np.diff(curve.step).item()
    sizes = dict(data_gb=fields.nbytes / 1e9, peak_gb=peak_gigabytes())
    keys = dict(trajectories=n_trajectories, rank=rank)
    record("growth", keys, epoch_seconds=seconds, step_ms=1e3 * seconds / steps, **sizes)


if __name__ == "__main__":
    for statement in ("import lgnkm_nb", "from lgnkm_nb import LGNKM", "import torch, xarray"):
        record(
            "imports",
            dict(statement=statement),
            seconds=timed(subprocess.check_call, [sys.executable, "-c", statement])[1],
        )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for sizes in [(1000, 16), (10_000, 16), (40, 32), (40, 64), (40, 128), (40, 256)]:
            fresh.submit(growth, *sizes).result()
    for shape in [SHAPES[0], *SHAPES]:  # the first round loads the libraries
        with tempfile.TemporaryDirectory() as folder:
            every_call(shape, Path(folder))
