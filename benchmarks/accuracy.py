"""Error for a training budget on simulated Navier–Stokes flow, beside the plain transcription, FNO and PyDMD.

    python benchmarks/accuracy.py [part ...]

The parts are predict, plain, fno, rollout, dmd, far and between.
All of them take over an hour. Rows go to nbs/studies/results.
The last two parts use the pretrained models, which pretrain.py scores as it trains.
"""

import sys
from collections.abc import Callable

import numpy as np
import peers
import torch
import xarray as xr
from flows import benchmark, flow
from measuring import record, timed
from plain_paper import PlainLGNKM, plain_epoch, relative_l2

import lgnkm_nb as lk
from lgnkm_nb.training.workers import choose_device


def tensor(fields: xr.DataArray) -> torch.Tensor:
    return torch.tensor(fields.values, device=choose_device(None))


def ours(method: str, minutes: float, rolled: bool = False) -> None:
    training, test = benchmark(1e-5)
    model = lk.LGNKM(n_in=3, n_out=1) if rolled else lk.LGNKM()
    _, seconds = timed(model.fit, training, minutes=minutes, progress=False)
    forecast = (model.rollout if rolled else model.predict)(test[:, :10], np.arange(1, 11))
    error = float(relative_l2(tensor(forecast), tensor(test[:, 10:])))
    record("accuracy", dict(method=method), minutes=seconds / 60, error=error)


def peer(method: str, train: Callable[..., peers.Forecaster], **options: float) -> None:
    """A peer holds nothing out, and so trains on a tenth more."""
    torch.manual_seed(0)
    training, test = map(tensor, benchmark(1e-5))
    forecaster, seconds = timed(train, training, **options)
    with torch.no_grad():
        forecast = torch.cat([forecaster(history) for history in test[:, :10].split(10)])
    record("accuracy", dict(method=method), minutes=seconds / 60, error=float(relative_l2(forecast, test[:, 10:])))


def plain() -> None:
    """The preset does the same arithmetic, and gives the error sooner. The time is ten times one plain epoch's."""
    training, test = benchmark(1e-5)
    network = PlainLGNKM().to(choose_device(None))
    minutes = 10 * timed(plain_epoch, network, torch.optim.AdamW(network.parameters()), tensor(training))[1] / 60
    error = lk.LGNKM.paper().fit(training, epochs=10, validation=0, progress=False).error(test)
    record("accuracy", dict(method="The plain transcription, 10 epochs"), minutes=minutes, error=error)
    ours("predict, in a twentieth of that time", minutes / 20)


def far() -> None:
    """The worst case over lead times to 200. A forecast of zero has a relative error of 1."""
    for name, viscosity in ("1e-3", 1e-3), ("1e-5", 1e-5):
        model, fields, t = lk.pretrained(f"navier_stokes-{name}"), flow(viscosity, 4, 210, seed=1), np.arange(1, 201)
        truth, predicted, rolled = (
            fields.values[:, 10:],
            model.predict(fields[:, :10], t),
            model.rollout(fields[:, :10], t),
        )
        errors = np.linalg.norm(predicted.values - truth, axis=(2, 3)) / np.linalg.norm(truth, axis=(2, 3))
        squares = float(np.square(rolled.values).mean((2, 3)).max())
        record("far", dict(viscosity=viscosity), predict_error=float(errors.mean(0).max()), rollout_mean_square=squares)


def between() -> None:
    """The error at quarter steps, over the larger of the errors at the whole steps on either side."""
    for name, viscosity in ("1e-3", 1e-3), ("1e-5", 1e-5):
        model, fields = lk.pretrained(f"navier_stokes-{name}"), flow(viscosity, 16, 80, seed=2, dt=0.25)
        truth, forecast = fields.values[:, 39:], model.predict(fields[:, 3:40:4], np.arange(41) / 4).values
        errors = (np.linalg.norm(forecast - truth, axis=(2, 3)) / np.linalg.norm(truth, axis=(2, 3))).mean(0)
        ratios = errors[:-1].reshape(10, 4)[:, 1:].max(1) / np.maximum(errors[:-1:4], errors[4::4])
        record("between", dict(viscosity=viscosity), first_step=float(ratios[0]), later_steps=float(ratios[1:].max()))


PARTS: dict[str, Callable[[], object]] = {
    "predict": lambda: ours("predict", 15),
    "plain": plain,
    "fno": lambda: peer("neuraloperator's FNO, rolled out", peers.fno, minutes=15),
    "rollout": lambda: [
        ours(f"rollout, {name}", minutes, rolled=True) for name, minutes in (("short", 3), ("long", 20))
    ],
    "dmd": lambda: peer("PyDMD, rank 64", peers.dmd),
    "far": far,
    "between": between,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
