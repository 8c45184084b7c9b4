"""The collections that distances are scored on. Each function's randomness comes from its seeds alone."""

import numpy as np
from scipy.stats import ortho_group

import lgnkm_nb as lk
from lgnkm_nb.systems import attractors

Labelled = tuple[list, list]  # systems, and the kind of each


def mixing(size: int, condition: float, rng: np.random.Generator) -> np.ndarray:
    """A random invertible matrix with this condition number."""
    left, right = ortho_group.rvs(size, 2, random_state=rng)
    return left * np.geomspace(1, condition, size) @ right


def lorenz_clips(n_clips: int, seed: int, rhos: tuple = (10, 20, 152, 220, 75)) -> dict[str, Labelled]:
    """The same clips, seen in four ways."""
    rng = np.random.default_rng(seed)
    clips = [clip for i, rho in enumerate(rhos) for clip in attractors.lorenz(rho, n_clips=n_clips, seed=seed + i)]
    views = {
        "clean": clips,
        "noisy": [clip + 0.2 * rng.normal(size=clip.shape) for clip in clips],
        "mixed": [clip @ rng.normal(size=(3, 3)) for clip in clips],
        "tanh": [attractors.tanh_units(clip, rng.integers(6, 25), seed=seed + i) for i, clip in enumerate(clips)],
    }
    return {name: (systems, list(np.repeat(rhos, n_clips))) for name, systems in views.items()}


def decision_attractors(n_systems: int, n_trials: int, seed: int) -> Labelled:
    kinds = [kind for kind in attractors.DECISION_KINDS for _ in range(n_systems)]
    return [
        attractors.decision_attractor(kind, n_trials=n_trials, seed=seed + i) for i, kind in enumerate(kinds)
    ], kinds


def flip_flops(n_networks: int, steps: int, seed: int, trial_seed: int) -> Labelled:
    from lgnkm_nb.systems.flip_flop import ARCHITECTURES, flip_flop_states

    kinds = [kind for kind in ARCHITECTURES for _ in range(n_networks)]
    runs = (flip_flop_states(kind, steps=steps, seed=seed + i, trial_seed=trial_seed) for i, kind in enumerate(kinds))
    states, accuracies = zip(*runs)
    if steps and min(accuracies) < 0.99:
        raise RuntimeError(f"A network reached only {min(accuracies):.1%} accuracy.")
    return list(states), kinds


def navier_stokes(n_runs: int, n_frames: int, seed: int) -> Labelled:
    runs, viscosities = [], (1e-3, 1e-4, 1e-5)
    for i, viscosity in enumerate(viscosities):
        runs += list(
            lk.simulate("navier_stokes", viscosity=viscosity, n_trajectories=n_runs, n_frames=n_frames, seed=seed + i)
        )
    return runs, list(np.repeat(viscosities, n_runs))


def poisson_recordings(seed: int) -> tuple[list, list]:
    """Six sources in 50 trials of 60 bins, and another run of each as counted by 50 neurons."""
    modes = [[(0.95, 0.2)], [(0.95, 0.35)], [(0.8, 0.35)], [(0.95, 0), (0.8, 0)], [(0.97, 0.15), (0.97, 0.6)]]

    def sources(seed: int) -> list[np.ndarray]:
        multipliers = ([modulus * np.exp(1j * angle) for modulus, angle in pairs] for pairs in modes)
        linear = [
            attractors.linear_system(values, n_trials=50, n_samples=60, driven=True, seed=seed + i)
            for i, values in enumerate(multipliers)
        ]
        return [*linear, attractors.lorenz(28, n_clips=5, n_samples=3600, seed=seed)[:, ::6].reshape(50, 60, 3)]

    return sources(seed), [
        attractors.poisson_neurons(run, seed=seed + 20 + i) for i, run in enumerate(sources(seed + 10))
    ]
