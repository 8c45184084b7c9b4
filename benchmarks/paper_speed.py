"""The paper preset against the plain transcription, at the paper's size in float32. Run it on an idle machine."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from plain_paper import PlainLGNKM, relative_l2

import lgnkm_nb as lk

N_STEPS = 6  # in an epoch, of ten trajectories each


def medians(calls: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Median seconds of each call, taken in turns so that a slow spell hits them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats + 1):
        for name, call in calls.items():
            began = time.perf_counter()
            call()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def report(task: str, plain: Callable[[], object], ours: Callable[[], object], repeats: int, per: int = 1) -> None:
    theirs, mine = (1e3 * value / per for value in medians({"plain": plain, "ours": ours}, repeats).values())
    print(f"| {task} | {theirs:.1f} ms | {mine:.1f} ms | {theirs / mine:.1f}x |", flush=True)


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    frames, plain = torch.randn(10 * N_STEPS, 20, 64, 64), PlainLGNKM()
    fields = lk.as_fields(frames, dims=("trajectory", "time", "x", "y"))
    with tempfile.TemporaryDirectory() as folder:
        torch.save(plain.state_dict(), Path(folder, "plain.pt"))
        model = lk.load(Path(folder, "plain.pt"))
    frames, plain = frames.to(device), plain.to(device)
    optimiser = torch.optim.AdamW(plain.parameters(), lr=1e-3, weight_decay=1e-4)

    def plain_epoch() -> None:
        for batch in frames.split(10):
            optimiser.zero_grad()
            relative_l2(plain(batch[:, :10], torch.arange(1.0, 11, device=device)), batch[:, 10:]).mean().backward()
            torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
            optimiser.step()

    @torch.no_grad()
    def plain_forecast(t: float) -> None:
        plain(frames[:1, :10], torch.tensor([t], device=device))

    print(f"torch {torch.__version__} on {device}, {torch.get_num_threads()} threads\n| | Plain | Ours | Gain |")
    report(
        "A training step", plain_epoch, lambda: model.fit(fields, epochs=1, validation=0, progress=False), 4, N_STEPS
    )
    history = fields[:1, :10]
    for t in (1.0, 200.0):
        report(f"`predict` at t = {t:g}", lambda t=t: plain_forecast(t), lambda t=t: model.predict(history, t), 40)
    encoded = model.encode(history)
    report("A new lead time from an encoded state", lambda: plain_forecast(7.3), lambda: encoded.at(7.3), 40)


if __name__ == "__main__":
    main()
