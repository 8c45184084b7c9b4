"""The paper preset against a plain transcription of the paper, and the authors' checkpoints."""

import numpy as np
import pytest
import torch
from plain_paper import PlainLGNKM, relative_l2

import lgnkm_nb as lk
from lgnkm_nb.training.released import from_released_names

DIMS = ("trajectory", "time", "x", "y")


def twin_of(plain, tmp_path, **units):
    torch.save(plain.state_dict(), tmp_path / "plain.pt")
    return lk.load(tmp_path / "plain.pt", device="cpu", **units)


def test_sizes_are_the_papers():
    fields = lk.as_fields(np.random.default_rng(0).normal(size=(2, 20, 24, 25)), dims=DIMS)
    model = lk.LGNKM.paper().fit(fields, epochs=1, validation=0, progress=False)
    generator, spectrum = model.network.generator, model.spectrum()
    assert int(generator.coupling().triu(1).count_nonzero()) + generator.d.numel() + generator.alpha.numel() == 560
    assert spectrum.eigenvalue.size == 4608 and (spectrum.growth_rate < 0).all()
    assert spectrum.weight.isnull().all() and spectrum.error.isnull().all() and not spectrum.trusted.any()


@pytest.mark.parametrize("evolves", [False, True])
def test_negative_wavevectors_evolve_only_if_asked(evolves):
    fields = lk.as_fields(np.random.default_rng(0).normal(size=(2, 4, 9, 9)), dims=DIMS)
    model = lk.LGNKM.paper(2, 2, modes=3, rank=4, negative_wavevectors=evolves)
    network = model.fit(fields, epochs=1, validation=0, progress=False).network.cpu().requires_grad_(False)
    state = network.encode(torch.tensor(fields.values[:, :2, ..., None], dtype=torch.float32))
    change = network.generator(state.coefficients, 500.0) - state.coefficients
    far = network.basis.synthesise(change, (9, 9)) + state.remainder
    waves = torch.fft.fft2(far, dim=(1, 2)).abs()
    assert waves[:, 1, 2].max() < 1e-4 and (waves[:, -1, 2].max() < 1e-4) == evolves


@pytest.mark.parametrize(("shape", "sizes"), [((64, 64), {}), ((15, 8), dict(rank=6, modes=4, width=8, hidden=9))])
def test_outputs_and_gradients_match(shape, sizes, tmp_path):
    torch.manual_seed(0)
    plain = PlainLGNKM(**sizes)
    with torch.no_grad():  # as large as trained weights, so that no part is too small to matter
        for name, weights in plain.named_parameters():
            weights += (0.2 if name in ("P", "d", "alpha") else 0.03) * torch.randn_like(weights)
    network, t = twin_of(plain, tmp_path).network, torch.tensor([0.5, 1, 4, 10])
    history, truth = torch.randn(2, 10, *shape), torch.randn(2, 4, *shape)
    expected, found = plain(history, t), network(history[..., None], t[None])[..., 0]
    assert (found - expected).abs().max() < 1e-4 * expected.abs().max()
    for forecast in (expected, found):
        relative_l2(forecast, truth).mean().backward()
    gradients = from_released_names({name: weights.grad for name, weights in plain.named_parameters()})
    for name, weights in network.named_parameters():
        assert (weights.grad - gradients[name]).norm() < 1e-4 * gradients[name].norm(), name


def test_fit_follows_the_papers_recipe(tmp_path):
    torch.manual_seed(0)
    plain, frames = PlainLGNKM(n_in=3, rank=6, modes=4, width=8), torch.randn(10, 15, 9, 10)
    model = twin_of(plain, tmp_path).fit(lk.as_fields(frames, dims=DIMS), epochs=4, validation=0, progress=False)
    optimiser = torch.optim.AdamW(plain.parameters(), lr=1e-3, weight_decay=1e-4)
    schedule, losses = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 4), []
    for _ in range(4):
        optimiser.zero_grad()
        losses.append(relative_l2(plain(frames[:, :3], torch.arange(1.0, 11)), frames[:, 3:13]).mean())
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    np.testing.assert_allclose(model.learning_curve.training_loss, torch.stack(losses).detach(), rtol=1e-5)
    torch.testing.assert_close(model.network.generator.d.cpu(), plain.d, rtol=0, atol=1e-5)


def test_released_checkpoint_reproduces_its_forecast(samples):
    known, model = np.load(samples / "released_layout_io.npz"), lk.load(samples / "released_layout.pt")
    forecast = model.predict(lk.as_fields(known["history"], dims=DIMS), known["t"])
    np.testing.assert_allclose(forecast, known["expected"], atol=2e-5)


def test_released_checkpoint_takes_units_and_can_be_saved(tmp_path):
    plain = PlainLGNKM(rank=4, modes=3, width=4)
    per_frame, physical = twin_of(plain, tmp_path).spectrum(), twin_of(plain, tmp_path, dt=0.5, extent=(2, 4))
    physical.save(tmp_path / "ours.safetensors")
    spectrum = lk.load(tmp_path / "ours.safetensors").spectrum()
    np.testing.assert_allclose(spectrum.eigenvalue, 2 * per_frame.eigenvalue)
    np.testing.assert_allclose(spectrum.ky, per_frame.ky / 4)
    assert per_frame.eigenvalue.units == "per frame"
