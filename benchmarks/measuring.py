"""What the benchmarks share: a clock, and the tables that the docs draw from."""

import platform
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import torch

from lgnkm_nb.reproduction.records import RESULTS, hardware


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if platform.system() == "Darwin" else 1024) / 1e9


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    result = function(*arguments, **options)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result, time.perf_counter() - began


def medians(*calls: Callable[[], object], repeats: int) -> list[float]:
    """Median seconds of each call after a warm-up, taken in turns so that a slow spell hits them alike."""
    rounds = [[timed(call)[1] for call in calls] for _ in range(repeats + 1)]
    return [statistics.median(seconds) for seconds in zip(*rounds[1:])]


def record(table: str, keys: dict[str, Any], **values: Any) -> None:
    """Print a row and put it in a table, in place of any row with the same `keys`."""
    path, row = RESULTS / f"{table}.csv", {**keys, **values, "hardware": hardware()}
    print(*(f"{value:.4g}" if isinstance(value, float) else value for value in row.values()), sep="\t", flush=True)
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    by_keys = {tuple(one[name] for name in keys): one for one in [*rows, row]}
    pd.DataFrame(by_keys.values()).to_csv(path, index=False, float_format="%.4g")
