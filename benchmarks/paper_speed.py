"""The paper preset against the plain transcription, at the paper's size in float32. Run it on an idle machine."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from measuring import medians, record
from plain_paper import PlainLGNKM, plain_epoch

import lgnkm_nb as lk
from lgnkm_nb.training.workers import choose_device

ON_GPU = torch.cuda.is_available()
N_STEPS = 100  # in an epoch, of ten trajectories each


def report(task: str, plain: Callable[[], object], ours: Callable[[], object], repeats: int, per: int = 1) -> None:
    theirs, mine = (1e3 * value / per for value in medians(plain, ours, repeats=repeats))
    record("gpu_speed" if ON_GPU else "paper_speed", dict(task=task), plain_ms=theirs, ours_ms=mine, gain=theirs / mine)


def at_a_new_time(forecast: Callable[[float], object]) -> None:
    forecast(10 * float(torch.rand(())))


def main() -> None:
    torch.manual_seed(0)
    device, frames, plain = choose_device(None), torch.randn(10 * N_STEPS, 20, 64, 64), PlainLGNKM()
    fields = lk.as_fields(frames, dims=("trajectory", "time", "x", "y"))
    with tempfile.TemporaryDirectory() as folder:
        torch.save(plain.state_dict(), Path(folder, "plain.pt"))
        model = lk.load(Path(folder, "plain.pt"))
    frames, plain = frames.to(device), plain.to(device)
    optimiser = torch.optim.AdamW(plain.parameters(), lr=1e-3, weight_decay=1e-4)

    @torch.no_grad()
    def plain_forecast(t: float) -> None:
        plain(frames[:1, :10], torch.tensor([t], device=device))

    epoch = partial(model.fit, fields, epochs=1, validation=0, progress=False)
    report(
        "An epoch of fit, for each step",
        partial(plain_epoch, plain, optimiser, frames),
        epoch,
        5 if ON_GPU else 2,
        N_STEPS,
    )
    history = fields[:1, :10]
    for t in (1.0, 200.0):
        report(f"predict at t = {t:g}", partial(plain_forecast, t), partial(model.predict, history, t), 60)
    for name, one in ("", model), (", recommended model", lk.pretrained("navier_stokes-1e-5")):
        calls = (partial(at_a_new_time, forecast) for forecast in (plain_forecast, one.encode(history).at))
        report(f"A new lead time from an encoded state{name}", *calls, 100)


if __name__ == "__main__":
    main()
