"""The paper's 2-D model, transcribed plainly and left untuned: the oracle of the tests and the baseline of the timings.

Its state dict has the names and shapes of the authors' checkpoints.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class SpectralConvolution(nn.Module):
    """Mixes channels on the first and last `modes` rows and the first `modes` columns of the real transform."""

    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        self.modes = modes
        self.w1 = nn.Parameter(torch.rand(width, width, modes, modes, dtype=torch.complex64) / width**2)
        self.w2 = nn.Parameter(torch.rand(width, width, modes, modes, dtype=torch.complex64) / width**2)

    def forward(self, field: Tensor) -> Tensor:
        m = self.modes
        spectrum = torch.fft.rfft2(field)
        mixed = torch.zeros_like(spectrum)
        mixed[..., :m, :m] = torch.einsum("bixy,ioxy->boxy", spectrum[..., :m, :m], self.w1)
        mixed[..., -m:, :m] = torch.einsum("bixy,ioxy->boxy", spectrum[..., -m:, :m], self.w2)
        return torch.fft.irfft2(mixed, s=field.shape[-2:])


class Encoder(nn.Module):
    def __init__(self, n_in: int, rank: int, modes: int, width: int) -> None:
        super().__init__()
        self.fc0 = nn.Linear(n_in + 2, width)
        self.conv0, self.conv1 = SpectralConvolution(width, modes), SpectralConvolution(width, modes)
        self.w0, self.w1 = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        self.proj = nn.Conv2d(width, rank, 1)

    def forward(self, history: Tensor) -> Tensor:
        x, y = (torch.linspace(0, 1, size).to(history) for size in history.shape[-2:])
        positions = torch.stack(torch.meshgrid(x, y, indexing="ij")).expand(len(history), -1, -1, -1)
        field = self.fc0(torch.cat([history, positions], 1).movedim(1, -1)).movedim(-1, 1)
        field = functional.gelu(self.conv0(field) + self.w0(field))
        field = functional.gelu(self.conv1(field) + self.w1(field))
        return self.proj(field)


class PointwiseLinear(nn.Conv2d):
    """`nn.Linear` on the last axis, with its weight stored as the checkpoints store it: (out, in, 1, 1)."""

    def forward(self, field: Tensor) -> Tensor:
        return functional.linear(field, self.weight.flatten(1), self.bias)


class Decoder(nn.Module):
    def __init__(self, rank: int, hidden: int) -> None:
        super().__init__()
        self.net = nn.Sequential(PointwiseLinear(rank, hidden, 1), nn.GELU(), PointwiseLinear(hidden, 1, 1))

    def forward(self, latent: Tensor) -> Tensor:
        return self.net(latent.movedim(1, -1)).squeeze(-1)


class PlainLGNKM(nn.Module):
    def __init__(self, n_in: int = 10, rank: int = 32, modes: int = 12, width: int = 32, hidden: int = 128) -> None:
        super().__init__()
        self.modes = modes
        self.encoder = Encoder(n_in, rank, modes, width)
        self.decoder = Decoder(rank, hidden)
        self.P = nn.Parameter(0.01 * torch.randn(rank, rank))
        self.d = nn.Parameter(torch.full((rank,), -2.0))
        self.alpha = nn.Parameter(torch.full((rank,), -3.0))
        squares = torch.arange(modes) ** 2
        self.register_buffer("k2_norm", (squares[:, None] + squares) / modes**2)

    def generator(self) -> Tensor:
        """L_k = S - D_k, shaped (modes, modes, rank, rank)."""
        damping = functional.softplus(self.d) + functional.softplus(self.alpha) * self.k2_norm[..., None]
        return (self.P - self.P.T) / 2 - torch.diag_embed(damping)

    def forward(self, history: Tensor, t: Tensor) -> Tensor:
        """Forecasts (batch, T, X, Y) from `history` (batch, n_in, X, Y) at the lead times `t` (T,)."""
        m = self.modes
        spectrum = torch.fft.rfft2(self.encoder(history))
        generator = self.generator()
        frames = []
        for lead in t:
            propagator = torch.linalg.matrix_exp(lead * generator).to(spectrum.dtype)
            evolved = spectrum.clone()
            evolved[..., :m, :m] = torch.einsum("xyij,bjxy->bixy", propagator, spectrum[..., :m, :m])
            frames.append(self.decoder(torch.fft.irfft2(evolved, s=history.shape[-2:])))
        return torch.stack(frames, 1)


def relative_l2(prediction: Tensor, truth: Tensor) -> Tensor:
    """The paper's loss and score: each sample's relative L2 error over all its frames, averaged over the batch."""
    return ((prediction - truth).flatten(1).norm(dim=1) / truth.flatten(1).norm(dim=1)).mean()


def plain_epoch(network: PlainLGNKM, optimiser: torch.optim.Optimizer, frames: Tensor) -> None:
    """One pass over `frames` (trajectory, 20, X, Y), ten at a time."""
    for batch in frames.split(10):
        optimiser.zero_grad()
        relative_l2(network(batch[:, :10], torch.arange(1.0, 11, device=batch.device)), batch[:, 10:]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
