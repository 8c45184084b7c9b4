"""Stable Koopman generators, spectra and forecasts from trajectories."""

from importlib import import_module
from typing import Any

# Each name is imported when first used, so that a training node needs no plotting or transport library.
_HOMES = {
    "simulate": "systems.simulate",
    "as_fields": "data.fields",
    "open_fields": "data.open_fields",
    "as_series": "data.series",
    "open_series": "data.open_series",
    "LGNKM": "estimator",
    "load": "estimator",
    "linear_spectrum": "analysis.linear",
    "power_spectrum": "analysis.power",
    "coefficients": "analysis.coefficients",
    "paper_statistics": "analysis.statistics",
    "align": "analysis.gauge",
    "KoopSTD": "similarity.koopstd",
    "distances": "similarity.distances",
    "compare_groups": "similarity.groups",
}
_MODULES = {"nn": "model.nn", "plots": "viz.plots"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _MODULES:
        return import_module(f".{_MODULES[name]}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
