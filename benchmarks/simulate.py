"""Navier-Stokes: speed against a plain Crank-Nicolson solver, and the statistics of the published benchmark.

python benchmarks/simulate.py [--trajectories 100] [--resolution 128]
"""

import argparse
import math
from typing import Any

import torch
from measuring import record, timed
from torch import Tensor

import lgnkm_nb as lk

MEAN_SQUARES = {1: 0.08, 11: 1.185, 15: 2.02, 20: 3.10}  # of the vorticity at these times, for a viscosity of 1e-5
DEVIATION = 0.866  # over 50 frames, for a viscosity of 1e-3


def crank_nicolson(vorticity: Tensor, *, viscosity: float, duration: float, step: float) -> Tensor:
    """The scheme of Li et al.: implicit viscosity, explicit advection, five transforms a step, the 2/3 rule."""
    n = vorticity.shape[-1]
    waves_x, waves_y = torch.fft.fftfreq(n, 1 / n)[:, None], torch.fft.rfftfreq(n, 1 / n)
    kept = (3 * waves_x.abs() < n) & (3 * waves_y < n)
    dx, dy = 2j * math.pi * waves_x, 2j * math.pi * waves_y
    k2 = -(dx**2 + dy**2).real
    angle = 2 * math.pi * (torch.arange(n)[:, None] + torch.arange(n)) / n
    forcing = torch.fft.rfft2(0.1 * (angle.sin() + angle.cos()))
    inverse, gain = 1 / k2.where(k2 > 0, 1), step / (1 + step * viscosity * k2 / 2)
    state = torch.fft.rfft2(vorticity) * kept
    for _ in range(round(duration / step)):
        stream = state * inverse
        u, v, slope_x, slope_y = map(torch.fft.irfft2, (dy * stream, -dx * stream, dx * state, dy * state))
        state = state + gain * (forcing - kept * torch.fft.rfft2(u * slope_x + v * slope_y) - viscosity * k2 * state)
    return torch.fft.irfft2(state)


def flow(**options: Any) -> Tensor:
    return torch.from_numpy(lk.simulate("navier_stokes", device="cpu", progress=False, **options).values)


def compare_speed(resolution: int) -> None:
    options = {"viscosity": 1e-5, "shape": resolution, "resolution": resolution}
    start = flow(n_trajectories=4, n_frames=15, **options)[:, -1]
    truth = flow(initial=start, n_frames=1, tolerance=1e-7, **options)[:, 0]

    def report(solver: str, result: Tensor, seconds: float) -> None:
        error = float((result.squeeze(1) - truth).norm() / truth.norm())
        record("simulate_speed", dict(solver=solver), error=error, seconds=seconds)

    report("lk.simulate", *timed(flow, initial=start, n_frames=1, **options))
    for step in (1e-3, 3e-4, 1e-4):
        report(f"Crank–Nicolson, step {step:g}", *timed(crank_nicolson, start, viscosity=1e-5, duration=1, step=step))


def compare_statistics(n_trajectories: int, resolution: int) -> None:
    options = {"n_trajectories": n_trajectories, "resolution": resolution}
    turbulent, viscous = flow(viscosity=1e-5, n_frames=20, **options), flow(viscosity=1e-3, n_frames=50, **options)
    # The first frame is cheap, and varies most between trajectories.
    first = flow(viscosity=1e-5, n_frames=1, **options | {"n_trajectories": 10 * n_trajectories})
    rows = [
        (f"Mean ω² at t = {t}, viscosity 1e-5", (first if t == 1 else turbulent)[:, t - 1].square().mean(), target)
        for t, target in MEAN_SQUARES.items()
    ]
    for name, value, target in [*rows, ("s.d. of 50 frames, viscosity 1e-3", viscous.std(), DEVIATION)]:
        record("simulate_statistics", dict(statistic=name), simulated=float(value), published=target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trajectories", type=int, default=100)
    parser.add_argument("--resolution", type=int, default=128)
    arguments = parser.parse_args()
    compare_speed(arguments.resolution)
    compare_statistics(arguments.trajectories, arguments.resolution)
