"""Score KoopSTD, its ablations, the static baselines and DSA, and write nbs/studies/results/similarity.csv.

    python benchmarks/similarity.py [--cache FOLDER]

It needs the dsa-metric package. The defaults were chosen on seeds below 300, and these collections start at 1000.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import similarity_data as data
from joblib import Memory
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import silhouette_score

import lgnkm_nb as lk
from lgnkm_nb.reproduction.records import RESULTS
from lgnkm_nb.similarity.recordings import as_recording
from lgnkm_nb.similarity.transport import folded, wasserstein
from lgnkm_nb.systems.attractors import linear_system

ABLATIONS = {
    "no time-frequency step": lk.KoopSTD(window=1),
    "no residual control": lk.KoopSTD(focus=0),
    "keep 6 of 12": lk.KoopSTD(keep=6),
}
BASELINES = ("cka", "procrustes", "cross_correlation")
DSA_RANKS = (2, 3, 4, 6, 8, 12)


def silhouette(matrix: np.ndarray, labels: list) -> float:
    return float(silhouette_score(matrix, labels, metric="precomputed"))


def neighbours(matrix: np.ndarray, labels: list) -> float:
    """The share of systems whose nearest neighbour has their label."""
    nearest = np.where(np.eye(len(matrix)), np.inf, matrix).argmin(axis=1)
    return float(np.mean(np.array(labels)[nearest] == labels))


def at_source(matrix: np.ndarray, labels: list) -> float:
    """The same, for the second half of the systems: the recordings."""
    n = len(labels) // 2
    return float(np.mean(np.where(np.eye(2 * n), np.inf, matrix)[n:].argmin(axis=1) == np.arange(n)))


def dsa_input(system: object, step: int, centred: bool) -> np.ndarray:
    """Every `step`-th sample, with no more channels than samples.

    DSA builds a square matrix of side channels × delays, which is 10 GB for a 64 × 64 field at 12 delays. Rotating onto
    the span of the samples drops only channels that are zero, and so changes none of its eigenvalues.
    """
    trials = np.array(as_recording(system).trials(), dtype=float)[:, ::step].copy()
    trials -= centred * trials.mean(axis=(0, 1))
    samples = trials.reshape(-1, trials.shape[2])
    if len(samples) < trials.shape[2]:
        trials = trials @ np.linalg.qr(samples.T)[0]
    return trials if len(trials) > 1 else trials[0]


def dsa_matrices(systems: list, step: int, n_delays: int, centred: bool) -> dict[int, np.ndarray]:
    """For each rank, W1 between the eigenvalues of DSA's operators. Its own score is W2 squared."""
    from DSA import DMD

    measures: dict[int, list] = {rank: [] for rank in DSA_RANKS}
    for system in systems:
        model = DMD(dsa_input(system, step, centred), n_delays=n_delays, rank=max(DSA_RANKS))
        model.fit()
        for rank in DSA_RANKS:
            model.recalc_rank(rank, None, None)
            model.compute_havok_dmd()
            eigenvalues = np.linalg.eigvals(np.asarray(model.A_v, dtype=float))
            measures[rank].append(folded(eigenvalues, np.ones(len(eigenvalues))))
    return {rank: np.array([wasserstein(one, these) for one in these]) for rank, these in measures.items()}


def exactness(seed: int) -> Iterator[dict]:
    """The worst of 20 linear systems, and of 20 Lorenz clips under a mixing of condition number 1e4."""
    rng, errors = np.random.default_rng(seed), []
    for i in range(20):
        rates = -rng.uniform(0, 0.02, 3) + 1j * rng.uniform(0.02, 1, 3)
        states = linear_system(np.exp(rates).tolist(), n_samples=1000, seed=seed + i) @ data.mixing(6, 10, rng)
        costs = np.abs(
            np.subtract.outer(lk.KoopSTD().fit(states).spectrum().eigenvalue.values, [*rates, *rates.conj()])
        )
        errors.append(costs[linear_sum_assignment(costs)].max() if len(costs) == 6 else np.inf)
    yield dict(check="Linear system: eigenvalue error", method="koopstd", value=max(errors), target="< 1e-9")
    clips = data.lorenz_clips(4, seed)["clean"][0]
    moved = lk.distances(clips, [clip @ data.mixing(3, 1e4, rng) for clip in clips], progress=False).values.diagonal()
    yield dict(check="d(X, XQ)", method="koopstd", value=moved.max(), target="< 1e-9")


def scored(
    check: str,
    target: str,
    collections: list[data.Labelled],
    score: Callable = silhouette,
    *,
    delays: list[tuple[int, int]],
    cached: Callable,
    centrings: tuple = (False, True),
    methods: tuple = tuple(ABLATIONS),
) -> Iterator[dict]:
    """A row for each method. DSA gets the best of its settings on this very data: `delays`, `centrings` and ranks."""

    def mean(matrices: list) -> float:
        return float(np.mean([score(np.asarray(m), labels) for m, (_, labels) in zip(matrices, collections)]))

    for name in ("koopstd", *methods):
        matrices = [
            lk.distances(systems, method=ABLATIONS.get(name, name), progress=False) for systems, _ in collections
        ]
        settings = " ".join(f"{key}={matrices[0].attrs[key]}" for key in ("window", "hop") if key in matrices[0].attrs)
        yield dict(check=check, method=name, value=mean(matrices), target=target, settings=settings)
    values = {}
    for (step, n_delays), centred in product(delays, centrings):
        by_rank = [cached(dsa_matrices)(systems, step, n_delays, centred) for systems, _ in collections]
        for rank in DSA_RANKS:
            settings = f"step={step} n_delays={n_delays} rank={rank}" + " centred" * centred
            values[settings] = mean([one[rank] for one in by_rank])
    best = max(values, key=lambda key: -abs(values[key]) if target.startswith("±") else values[key])
    yield dict(check=check, method="dsa", value=values[best], target=target, settings=best)


def rows(cached: Callable) -> Iterator[dict]:
    run, everything = partial(scored, cached=cached), (*ABLATIONS, *BASELINES)
    yield from exactness(1000)

    lorenz = cached(data.lorenz_clips)(20, 1100)
    standardised = partial(run, delays=[(2, 70), (8, 18), (8, 45)], centrings=(False,))
    yield from standardised("Lorenz", "≥ 0.97", [lorenz["clean"]], methods=everything)
    yield from standardised("Lorenz, 20% noise", "≥ 0.93", [lorenz["noisy"]])
    yield from standardised("Lorenz, each clip mixed", "≥ 0.97", [lorenz["mixed"]])
    yield from run("Lorenz through 6–24 tanh units", "≥ 0.75", [lorenz["tanh"]], delays=[(8, 6), (8, 18), (16, 22)])
    chaotic = cached(data.lorenz_clips)(10, 1300, (28, 35, 45, 60, 75))["clean"]
    yield from standardised("Five chaotic Lorenz", "", [chaotic])

    decisions = [cached(data.decision_attractors)(10, 100, 1400)]
    delays = [(2, 10), (5, 20), (10, 40), (20, 25)]
    yield from run("Decision attractors", "≥ 0.95", decisions, delays=delays, methods=everything)

    trained, untrained = cached(data.flip_flops)(10, 400, 1500, 1500), cached(data.flip_flops)(3, 0, 1600, 1500)
    both = trained[0] + untrained[0], ["trained"] * len(trained[0]) + ["untrained"] * len(untrained[0])
    yield from run("Flip-flop, by architecture", "±0.1", [trained], delays=[(1, 2), (1, 8)], methods=everything)
    yield from run("Flip-flop, trained or not", "> 0", [both], delays=[(1, 2), (1, 8)])

    flows = [cached(data.navier_stokes)(6, 50, 1700)]
    delays = [(1, 1), (1, 4), (1, 12)]
    yield from run(
        "Navier–Stokes: neighbours of the same viscosity", "= 1", flows, neighbours, delays=delays, methods=()
    )

    pairs = [cached(data.poisson_recordings)(seed) for seed in range(1800, 2050, 50)]
    counts = [(sources + recordings, list(range(6)) * 2) for sources, recordings in pairs]
    delays = [*delays, (1, 20)]
    yield from run("Poisson neurons: recordings nearest their source", "= 1", counts, at_source, delays=delays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", help="a folder that keeps the data and DSA's matrices between runs")
    table = []
    for row in rows(Memory(parser.parse_args().cache, verbose=0).cache):
        print(*row.values(), sep="\t", flush=True)
        table.append(row)
    RESULTS.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(table).to_csv(RESULTS / "similarity.csv", index=False, float_format="%.3g")
