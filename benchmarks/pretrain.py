"""Train the models that come with the package: python benchmarks/pretrain.py [name ...]"""

import sys
from typing import Any

from flows import benchmark

import lgnkm_nb as lk
from lgnkm_nb.pretrained_models.catalogue import FOLDER
from lgnkm_nb.reproduction.records import hardware
from lgnkm_nb.training.symmetries import NAVIER_STOKES

# The three presets get the same data size, seed and steps, so that only the viscosity differs between them.
PRESET: dict[str, Any] = dict(n_trajectories=300, epochs=25)
PLANS: dict[str, dict[str, Any]] = {
    "navier_stokes-1e-5": dict(viscosity=1e-5, minutes=25, symmetries=NAVIER_STOKES),
    "navier_stokes-1e-3": dict(viscosity=1e-3, n_out=40, minutes=30),
    **{f"navier_stokes-1e-{n}-paper": dict(PRESET, viscosity=float(f"1e-{n}")) for n in (3, 4, 5)},
}


def train(name: str, viscosity: float, n_out: int = 10, n_trajectories: int = 1000, **options: Any) -> None:
    model = lk.LGNKM.paper() if name.endswith("paper") else lk.LGNKM(n_out=n_out)
    training, test = benchmark(viscosity)
    model.fit(training[:n_trajectories], progress=False, **options)
    data = f"{n_trajectories:,} simulated trajectories at viscosity {viscosity:g}, 10 frames in and {n_out} out"
    minutes = options.get("minutes")
    model.fitted.run["provenance"] = dict(
        data=data + ", with symmetries" * ("symmetries" in options),
        budget=f"{minutes} minutes on {hardware()}" if minutes else f"{options['epochs']} epochs",
        test_error=round(model.error(test), 4),
    )
    model.save(FOLDER / f"{name}.safetensors")
    print(name, model.provenance, flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or PLANS:
        train(name, **PLANS[name])
