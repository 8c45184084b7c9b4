"""Time lk.distances on one thread, and write nbs/studies/results/similarity_speed.csv.

    python benchmarks/similarity_speed.py

It needs the dsa-metric package. Run it on an idle machine; it takes about a minute.
"""

import time
from collections.abc import Callable, Iterator

import pandas as pd
from measuring import peak_gigabytes
from similarity_data import lorenz_clips
from threadpoolctl import threadpool_limits

import lgnkm_nb as lk
from lgnkm_nb.reproduction.records import RESULTS, processor
from lgnkm_nb.systems.attractors import lorenz


def seconds(function: Callable, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def rows() -> Iterator[tuple[str, float, str]]:
    # First, since the peak covers the whole process: the libraries and the data too.
    thousand = [clip for rho in (10, 20, 152, 220, 75) for clip in lorenz(rho, n_clips=200)]
    yield "1,000 Lorenz clips", seconds(lambda: lk.distances(thousand, progress=False)), "s"
    yield "1,000 Lorenz clips, peak memory", peak_gigabytes(), "GB"

    clips = lorenz_clips(20, seed=1100)["clean"][0]
    ours = seconds(lambda: lk.distances(clips, progress=False), 3)
    yield "100 Lorenz clips", ours, "s"
    from DSA import DSA  # only now, so that it is no part of the peak above

    halved = [clip[::2].copy() for clip in clips]
    with threadpool_limits(1):  # again, for the pools that came with it
        theirs = seconds(lambda: DSA(halved, n_delays=70, rank=6, score_method="wasserstein").fit_score(), 2)
    yield "100 Lorenz clips, DSA (every second sample, 70 delays, rank 6)", theirs, "s"
    yield "Speed-up over DSA", theirs / ours, "×"

    long = lorenz(75, n_clips=1, n_samples=400_000)[0]
    for n in (4000, 40_000, 400_000):
        yield f"One fit of {n:,} samples", seconds(lambda n=n: lk.KoopSTD().fit(long[:n]), 3), "s"


if __name__ == "__main__":
    with threadpool_limits(1):
        table = pd.DataFrame(rows(), columns=["measure", "value", "unit"]).assign(hardware=f"{processor()}, one thread")
    print(table.to_string(index=False))
    table.to_csv(RESULTS / "similarity_speed.csv", index=False, float_format="%.3g")
