"""The known-answer study: fit systems whose eigenvalues are known, and score what comes back.

python benchmarks/known_answers.py [--seeds 0 1 2] [--cases heat burgers] [--methods ours linear]

Each finished row replaces its earlier self in nbs/studies/results/known_answers.csv. Tests run small versions.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
import xarray as xr
from measuring import record

import lgnkm_nb as lk


@dataclass
class Case:
    fields: Callable[..., xr.DataArray]  # takes seed and n_trajectories
    principal: Callable[[xr.Dataset], list[xr.DataArray]]  # the branches to be found, over wavevector
    constants: dict[str, float] = field(default_factory=dict)
    others: Callable[[xr.Dataset], list[xr.DataArray]] = lambda spectrum: []  # also true, but not sought
    n_trajectories: int = 48
    seconds: float = 6
    delays: int = 1
    noise: float = 0.0


def linear_case(shape: tuple, extent: tuple, boundary: Any = "periodic", noise: float = 0.0, **physics: Any) -> Case:
    physics = dict(exponent=2.0, velocity=(0.0,) * len(shape), beta=0.0) | physics
    grid = dict(shape=shape, extent=extent, boundary=boundary, dt=0.25, n_frames=24, max_wavenumber=7 - len(shape))

    def principal(spectrum: xr.Dataset) -> list[xr.DataArray]:
        drift = sum(speed * spectrum[f"k{axis}"] for speed, axis in zip(physics["velocity"], "xyz"))
        frequency = drift - physics["beta"] * spectrum.kx / spectrum.k2.where(spectrum.k2 > 0, 1)
        return [-physics["diffusivity"] * spectrum.k2 ** (physics["exponent"] / 2) - 1j * frequency]

    constants = {name: physics[name] for name in ("diffusivity", "exponent")}
    constants |= {f"velocity_{axis}": speed for speed, axis in zip(physics["velocity"], "xyz") if speed}
    constants |= {"dispersion": -physics["beta"]} if physics["beta"] else {}
    return Case(partial(lk.simulate, "advection_diffusion", **grid, **physics), principal, constants, noise=noise)


def wave_case(speed: float = 0.6) -> Case:
    grid = dict(shape=(24, 15), extent=(7.0, 4.5), dt=0.25, n_frames=24, max_wavenumber=5)
    return Case(
        partial(lk.simulate, "wave", speed=speed, **grid),
        lambda spectrum: [sign * 1j * speed * spectrum.k2**0.5 for sign in (1, -1)],
        delays=2,
    )


def burgers_case(viscosity: float = 0.15, extent: float = 5.0, amplitude: float = 1.0) -> Case:
    def sums(spectrum: xr.Dataset) -> list[xr.DataArray]:
        """By Cole–Hopf, −ν Σ k_j² is an eigenvalue at Σ k_j. Sums of squares have the parity of the sum."""
        unit = 2 * np.pi / extent
        waves = (spectrum.kx / unit).round()
        return [-viscosity * unit**2 * (waves + 2 * extra) + 0j for extra in range(400)]

    grid = dict(shape=64, extent=extent, dt=0.1, n_frames=40, max_wavenumber=4)
    fields = partial(lk.simulate, "burgers", viscosity=viscosity, amplitude=amplitude, **grid)
    return Case(fields, lambda s: [-viscosity * s.k2 + 0j], {"diffusivity": viscosity}, sums, 400, 75)


def fibre_case(beta2: float) -> Case:
    attenuation = 0.2 * np.log(10) / 10
    return Case(
        partial(lk.simulate, "schrodinger", beta2=beta2),
        lambda spectrum: [-attenuation / 2 + 0.5j * beta2 * spectrum.k2],
        {"dispersion": -beta2 / 2},
        n_trajectories=100,
        seconds=40,
    )


def white_noise(seed: int, n_trajectories: int) -> xr.DataArray:
    values = np.random.default_rng(seed).normal(size=(n_trajectories, 24, 16, 11))
    return lk.as_fields(values, dims=("trajectory", "time", "x", "y"), dt=0.25, extent=(7.0, 4.5))


def turing_matrices(k2: np.ndarray) -> np.ndarray:
    """An activator and an inhibitor, linearised about a state that is unstable in a band of wavevectors."""
    return np.array([[0.5, -1.0], [1.0, -1.5]]) - k2[..., None, None] * np.diag([0.04, 0.8])


def turing(seed: int, n_trajectories: int) -> xr.DataArray:
    kx, ky = np.meshgrid(np.fft.fftfreq(16, 7.0 / 16), np.fft.fftfreq(11, 4.5 / 11), indexing="ij")
    initial = np.fft.fft2(np.random.default_rng(seed).normal(size=(n_trajectories, 2, 16, 11)))
    initial *= (abs(kx) * 7.0 < 3.5) & (abs(ky) * 4.5 < 2.5)
    exponents = 0.25 * np.arange(24)[:, None, None, None, None] * turing_matrices(4 * np.pi**2 * (kx**2 + ky**2))
    values = np.fft.ifft2(np.einsum("txyab,nbxy->ntaxy", torch.matrix_exp(torch.tensor(exponents)), initial)).real
    return lk.as_fields(values, dims=("trajectory", "time", "channel", "x", "y"), dt=0.25, extent=(7.0, 4.5))


def turing_rates(spectrum: xr.Dataset) -> list[xr.DataArray]:
    return [spectrum.k2.copy(data=rates + 0j) for rates in np.linalg.eigvals(turing_matrices(spectrum.k2.values)).T]


PLANE: dict[str, Any] = dict(shape=(24, 15), extent=(7.0, 4.5))
CASES = {
    "heat": linear_case(**PLANE, diffusivity=0.03),
    "advection": linear_case(**PLANE, diffusivity=0.02, velocity=(0.7, -0.4)),
    "hyperviscosity": linear_case(**PLANE, diffusivity=5e-4, exponent=4.0),
    "rossby": linear_case(**PLANE, diffusivity=0.01, beta=2.5),
    "heat_3d": linear_case((12, 11, 10), (7.0, 4.5, 5.5), diffusivity=0.03),
    "heat_walls": linear_case(**PLANE, boundary=("no_flux", "fixed"), diffusivity=0.1),
    "wave": wave_case(),
    "advection_noisy": linear_case(**PLANE, noise=0.1, diffusivity=0.02, velocity=(0.7, -0.4)),
    "white_noise": Case(white_noise, lambda _: []),
    "unstable": Case(turing, turing_rates),
    "burgers": burgers_case(),
    "turbulence": Case(
        partial(lk.simulate, "navier_stokes", viscosity=1e-5, resolution=64, progress=False), lambda _: [], seconds=25
    ),
    **{f"fibre_{-beta2}": fibre_case(beta2) for beta2 in (-10, -20, -30)},
}


def score_eigenvalues(case: Case, spectrum: xr.Dataset, excited: np.ndarray) -> dict[str, float]:
    """Errors of the heaviest branches where the data is excited, and of every trusted eigenvalue anywhere."""
    found, trusted = spectrum.eigenvalue.values, spectrum.trusted.values
    scores = {"n_trusted": int(trusted.sum())}
    if not (principal := case.principal(spectrum)):
        return scores
    true = np.stack(principal + case.others(spectrum), -1)[:, None]
    distance = abs(found[..., None] - true) / np.maximum(abs(true), 1e-4 / spectrum.dt)
    scores["worst_trusted_error"] = distance.min(-1)[trusted].max(initial=0)
    if (growing := true[:, 0].real > 0).any():
        at_growing = abs(found[..., None] - true).argmin(-1) == growing.argmax(-1)[:, None]
        scores["n_trusted_growing"] = int((trusted & at_growing & growing.any(-1)[:, None]).sum())
        return scores | {"worst_error": distance.min(1)[growing & excited[:, None]].max()}
    heaviest = np.argsort(-spectrum.weight.values)[:, : len(principal)]
    errors = np.take_along_axis(distance[..., : len(principal)], heaviest[..., None], 1).min(1)[excited]
    scores["leading_error"] = errors[spectrum.share.values[excited].argmax()].max()  # at the strongest wavevector
    scores["trusted_share"] = np.take_along_axis(trusted, heaviest, 1)[excited].mean()
    return scores | {"n_excited": int(excited.sum()), "worst_error": errors.max(), "median_error": np.median(errors)}


def score_constants(case: Case, spectrum: xr.Dataset) -> dict[str, float]:
    if not case.constants:
        return {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "too few are trusted" is a NaN below
        found = lk.coefficients(spectrum)
    table = {**found, **{f"velocity_{axis}": found.velocity.sel(axis=axis) for axis in found.axis.values}}
    estimate, low, high = np.array([table[name].values for name in case.constants]).T
    true = np.array(list(case.constants.values()))
    return {
        "coefficient_error": abs(estimate / true - 1).max(),
        "intervals_hold": ((low <= true) & (true <= high)).all(),
    }


def excited_in(spectrum: xr.Dataset, clean: xr.DataArray) -> np.ndarray:
    """Where the noise-free data has over a millionth of its variance, if the spectrum lists that wavevector."""
    reference = lk.linear_spectrum(clean)
    names = [name for name in ("kx", "ky", "kz") if name in spectrum.coords]
    listed, strong = (np.stack([table[name] for name in names], 1) for table in (spectrum, reference))
    strong = strong[(reference.share > 1e-6) & (reference.k2 > 0)]
    return (abs(listed[:, None] - strong).sum(-1) < 1e-6).any(1)


def run(name: str, method: str, seed: int, n_trajectories: int | None = None, **budget: Any) -> dict[str, Any]:
    """One row of the table. The spectrum is the default one, measured on the validation split."""
    case = CASES[name]
    clean = case.fields(seed=seed, n_trajectories=n_trajectories or case.n_trajectories)
    fields = clean + case.noise * float(clean.std()) * np.random.default_rng(seed).normal(size=clean.shape)
    fields, began = fields.astype(clean.dtype), time.perf_counter()
    if method == "linear":
        spectrum, scores = lk.linear_spectrum(fields, delays=case.delays), {}
    else:
        model = lk.LGNKM() if method == "ours" else lk.LGNKM.paper()
        model.fit(fields, seed=seed, progress=False, **(budget or {"minutes": case.seconds / 60}))
        spectrum, scores = model.spectrum(), {"forecast_error": float(model.learning_curve.validation_error.min())}
    scores |= {"seconds": time.perf_counter() - began}
    scores |= score_eigenvalues(case, spectrum, excited_in(spectrum, clean)) | score_constants(case, spectrum)
    return {"case": name, "method": method, "seed": seed, **scores}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument(
        "--methods", nargs="+", default=["ours", "linear", "paper"], choices=["ours", "linear", "paper"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    for combination in product(arguments.cases, arguments.methods, arguments.seeds):
        row = run(*combination)
        record("known_answers", {key: row.pop(key) for key in ("case", "method", "seed")}, **row)
