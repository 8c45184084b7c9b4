"""Other ways to forecast frames 11 to 20 from the first ten. Each takes training frames and returns a forecaster."""

import time
from collections.abc import Callable

import numpy as np
import torch
from plain_paper import relative_l2
from torch import Tensor

Forecaster = Callable[[Tensor], Tensor]  # from (trajectory, 10, x, y) to the same shape


def fno(frames: Tensor, minutes: float, rate: float = 5e-3, batch: int = 4, width: int = 16) -> Forecaster:
    """neuraloperator's FNO. It predicts the next change from three frames, with our warm-up and decay of the rate."""
    from neuralop.models import FNO

    network, scale = FNO((24, 24), 3, 1, width).to(frames.device), frames.std()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=0.01)

    def following(history: Tensor) -> Tensor:
        changes = torch.cat([history[:, -3:].diff(dim=1), history[:, -1:]], 1)
        return history[:, -1:] + scale * network(changes / scale)

    began, step = time.perf_counter(), 0
    while (spent := (time.perf_counter() - began) / (60 * minutes)) < 1:
        step += 1
        starts, rows = torch.randint(frames.shape[1] - 3, (batch, 1)), torch.randint(len(frames), (batch, 1))
        windows = frames[rows, starts + torch.arange(4)]
        optimiser.zero_grad()
        relative_l2(following(windows[:, :3]), windows[:, 3:]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = rate * min(1, step / 20) * (1 - spent)
        optimiser.step()

    def forecast(history: Tensor) -> Tensor:
        for _ in range(10):
            history = torch.cat([history, following(history)], 1)
        return history[:, -10:]

    return forecast


def dmd(frames: Tensor, rank: int = 64) -> Forecaster:
    """PyDMD, pooled over the steps that it will be asked for."""
    from pydmd import DMD

    before, after = (part.flatten(2).flatten(0, 1).T.cpu().numpy() for part in (frames[:, 9:19], frames[:, 10:20]))
    fitted = DMD(svd_rank=rank, exact=True).fit(before, after)
    modes, inverse, powers = fitted.modes, np.linalg.pinv(fitted.modes), fitted.eigs ** np.arange(1, 11)[:, None]

    def forecast(history: Tensor) -> Tensor:
        amplitudes = history[:, -1:].flatten(2).cpu().numpy() @ inverse.T
        return torch.tensor((amplitudes * powers @ modes.T).real).view_as(history).to(history)

    return forecast
