"""Stable Koopman generators, spectra and forecasts from trajectories."""

import warnings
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
    "pretrained": "pretrained_models.catalogue",
    "Symmetry": "training.symmetries",
    "linear_spectrum": "analysis.linear",
    "power_spectrum": "analysis.power",
    "coefficients": "analysis.coefficients",
    "paper_statistics": "analysis.statistics",
    "align": "analysis.gauge",
    "KoopSTD": "similarity.koopstd",
    "distances": "similarity.distances",
    "compare_groups": "similarity.groups",
    "embedding": "similarity.groups",
    "spectra": "similarity.distances",
    "noise_floor": "similarity.controls",
    "surrogate_test": "similarity.controls",
    "sweep": "similarity.controls",
}
_MODULES = {"nn": "model.nn", "plots": "viz.plots", "widgets": "viz.widgets.index"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with warnings.catch_warnings():  # the libraries behind it add warning filters as they load
        module = import_module(f".{(_HOMES | _MODULES)[name]}", __name__)
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
