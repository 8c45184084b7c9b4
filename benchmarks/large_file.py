"""Training from a large MATLAB v7.3 file, against training from memory.

    python benchmarks/large_file.py [--gigabytes 4] [--minutes 2] [--gzip]

It writes the file to TMPDIR, which needs twice that much room, and measures each case in a process of its own.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any

import h5py
import numpy as np
from measuring import peak_gigabytes, record

import lgnkm_nb as lk

SIZE, N_FRAMES = 64, 50


def write(path: Path, n_trajectories: int, gzip: bool) -> None:
    """Damped travelling waves in the FNO benchmark's layout, with the trajectory axis last on disk."""
    rng = np.random.default_rng(0)
    k = rng.integers(-4, 5, (12, 2))
    y, x = np.mgrid[:SIZE, :SIZE].reshape(2, -1, 1) / SIZE
    waves = np.exp(2j * np.pi * (k[:, 0] * x + k[:, 1] * y))
    amplitudes = rng.normal(size=(len(k), n_trajectories, 2)).astype("f4").view("c8")[..., 0]
    rates = -0.002 * (k**2).sum(axis=1) - 0.1j * k[:, 0]

    def frame(t: int) -> np.ndarray:
        return ((waves * np.exp(rates * t)).astype("c8") @ amplitudes).real.reshape(SIZE, SIZE, -1)

    # Each chunk holds every trajectory, which is the worst case.
    options = {"chunks": (1, 1, 4, n_trajectories), "compression": 1} if gzip else {}
    with h5py.File(path, "w", userblock_size=512) as file:
        file["a"], file["t"] = frame(0), np.arange(1.0, N_FRAMES + 1)[:, None]
        u = file.create_dataset("u", (N_FRAMES, SIZE, SIZE, n_trajectories), "f4", **options)
        for i in range(N_FRAMES):
            u[i] = frame(i + 1)
    with path.open("r+b") as header:
        header.write(b"MATLAB 7.3 MAT-file")


def measure(path: Path, minutes: float, in_memory: bool) -> dict[str, float]:
    open_fields, model, row = lk.open_fields, lk.LGNKM(), {}

    def timed(name: str, function: Callable, *args: Any, **options: Any) -> Any:
        start = perf_counter()
        result = function(*args, **options)
        row[f"{name}, s"] = perf_counter() - start
        return result

    fields = timed("open", open_fields, path)
    timed("load", fields.load if in_memory else lambda: None)
    timed("fit", model.fit, fields, minutes=minutes, progress=False)
    curve = model.learning_curve
    row["steps/s over the whole fit"] = int(curve.step[-1]) / row["fit, s"]
    if not in_memory:
        timed("predict", model.predict, fields, t=[1])
        timed("error", model.error, fields)
        timed("spectrum", model.spectrum, fields)
    row["peak RSS, GB"] = peak_gigabytes()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4.096)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--gzip", action="store_true")
    args = parser.parse_args()
    n_trajectories = round(args.gigabytes * 1e9 / (4 * N_FRAMES * SIZE**2))
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = Path(folder) / "large.mat"
        fresh.submit(write, path, n_trajectories, args.gzip).result()
        print(f"{n_trajectories} trajectories, {path.stat().st_size / 1e9:.2f} GB on disk, gzip={args.gzip}")
        disk, memory = (fresh.submit(measure, path, args.minutes, in_memory).result() for in_memory in (False, True))
    for name in disk:
        record("large_file", dict(measure=name), from_disk=disk[name], in_memory=memory.get(name))


if __name__ == "__main__":
    main()
