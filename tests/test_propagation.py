"""Properties of the generator and its exponential, for arbitrary weights."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

import lgnkm_nb as lk
from lgnkm_nb.model import exponential
from lgnkm_nb.model.generator import KINDS
from lgnkm_nb.model.orbit import Orbit

seeds, scales = st.integers(0, 2**20), st.sampled_from([0.01, 1.0, 30.0])
times = st.sampled_from([0.0, 1e-3, 0.7, 3.0, 41.5, 1000.0])


def arbitrary(kind, seed, scale, modes=(3, 2), rank=5, dtype=torch.float64):
    """A generator with random weights, and the coefficients of two random fields."""
    torch.manual_seed(seed)
    basis = lk.nn.Basis(modes)
    generator = lk.nn.Generator(rank, basis, kind=kind, uncoupled=seed % 2 * (kind == "free")).to(dtype)
    for weights in generator.parameters():
        torch.nn.init.normal_(weights, std=scale)
    return generator.requires_grad_(False), basis.analyse(torch.randn(2, *(7, 6)[: len(modes)], rank, dtype=dtype))


@given(st.sampled_from(["free", "laplacian", "dissipative"]), seeds, st.sampled_from([0.01, 1.0, 5.0]))
def test_every_eigenvalue_decays(kind, seed, scale):
    assert torch.linalg.eigvals(arbitrary(kind, seed, scale)[0].matrices()).real.max() < 0


@given(st.sampled_from(KINDS[:4]), seeds, scales)
def test_latent_energy_never_grows(kind, seed, scale):
    generator, latent = arbitrary(kind, seed, scale)
    energy = generator(latent, torch.tensor([[0, 0.01, 0.5, 1, 7, 300, 1e6]])).abs().square().sum(-1)
    assert (energy[:, 1:] <= energy[:, :-1] * (1 + 1e-6) + 1e-30).all()
    if kind == "conservative":
        torch.testing.assert_close(energy[:, -1], energy[:, 0], rtol=1e-6, atol=0)


@given(st.sampled_from(KINDS[:4]), seeds, scales, times, times)
def test_semigroup_law(kind, seed, scale, first, second):
    generator, latent = arbitrary(kind, seed, scale)
    in_two = generator(generator(latent, first), second)
    torch.testing.assert_close(in_two, generator(latent, first + second), rtol=0, atol=1e-9)


@given(st.sampled_from(KINDS), seeds, scales, times, st.sampled_from([torch.float32, torch.float64]))
def test_propagation_agrees_with_scipy(kind, seed, scale, t, dtype):
    t = min(t, 2 / scale) if kind == "unconstrained" else t
    generator, latent = arbitrary(kind, seed, scale, dtype=dtype)
    leads = np.array([[t, t / 3], [t / 7, 0]])
    matrices = generator.matrices().numpy().astype(complex)
    exact = (expm(leads[..., None, None, None] * matrices) @ latent.numpy()[:, None, ..., None])[..., 0]
    tolerance = (1e-4 if dtype == torch.float32 else 1e-9) * max(abs(exact).max(), latent.abs().max())
    np.testing.assert_allclose(generator(latent, torch.tensor(leads)), exact, rtol=0, atol=tolerance)


@given(st.sampled_from(KINDS), seeds, scales, st.lists(times | st.floats(0, 300), min_size=2, max_size=5))
def test_an_orbit_agrees_with_scipy_whatever_was_asked_before(kind, seed, scale, leads):
    generator, latent = arbitrary(kind, seed, scale, dtype=torch.float32)
    orbit, matrices = Orbit(generator, latent, room=5000), generator.matrices().numpy().astype(complex)
    for t in (min(t, 2 / scale) if kind == "unconstrained" else t for t in leads):
        exact, lead = (expm(t * matrices) @ latent.numpy()[..., None])[..., 0], torch.tensor([[t]], dtype=torch.float64)
        tolerance = 1e-4 * max(abs(exact).max(), latent.abs().max())
        np.testing.assert_allclose(orbit(lead)[:, 0], exact, rtol=0, atol=tolerance)
        assert orbit(lead).equal(Orbit(copy.deepcopy(generator), latent)(lead))


@pytest.fixture(params=[True, False], ids=["series", "squaring"])
def either_route(request, monkeypatch):
    monkeypatch.setattr(exponential, "_series_is_cheaper", lambda *_: request.param)


@pytest.mark.parametrize("damping", [(0.5, 2.5), (1e-3, 200.0)], ids=["defective", "stiff"])
def test_hard_generators(either_route, damping):
    """With S₁₂ = 1 and dampings that differ by 2, the oscillator is critically damped and has one eigenvector."""
    coupling, diagonal = np.array([[0, 1.0], [-1.0, 0]]), -np.array([damping])
    t = np.array([[0, 0.01, 1.3, 9.0]])
    moved = exponential.apply_exponential(*map(torch.tensor, (coupling, diagonal, np.eye(2)[:, None], t)))
    exact = expm(t[0, :, None, None] * (coupling + np.diag(diagonal[0])))
    np.testing.assert_allclose(moved[:, :, 0].permute(1, 2, 0), exact, atol=1e-11)


@given(st.sampled_from(KINDS), seeds, st.sampled_from([0.3, 2.0]))
def test_real_fields_stay_real(kind, seed, t):
    """Synthesis takes a real part. If that dropped anything, analysis would not give the coefficients back."""
    generator, latent = arbitrary(kind, seed, 1.0)
    basis, moved = lk.nn.Basis((3, 2)), generator(latent, t)
    torch.testing.assert_close(basis.analyse(basis.synthesise(moved, (7, 6))), moved)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("modes", [(), (2,)])
def test_gradcheck_of_propagation(either_route, kind, modes):
    generator, latent = arbitrary(kind, 1, 0.5, modes, rank=3)
    latent = latent if modes else latent[:, 0].real
    names, weights = zip(*generator.named_parameters())

    def moved(latent, t, *weights):
        return torch.func.functional_call(generator, dict(zip(names, weights)), (latent, t))

    inputs = [part.clone().requires_grad_() for part in (latent, torch.tensor([0.4, 3.3]).double(), *weights)]
    assert torch.autograd.gradcheck(moved, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(moved, inputs, fast_mode=True)


def test_derivative_at_zero_is_the_generator():
    generator, latent = arbitrary("free", 0, 1.0, ())
    slope = torch.autograd.functional.jacobian(lambda t: generator(latent[:, 0].real, t), torch.tensor(0.0).double())
    torch.testing.assert_close(slope, latent[:, 0].real @ generator.matrices()[0].real.T)


@pytest.mark.parametrize(("modes", "paper"), [((), False), ((2, 2), False), ((2, 2), True)])
def test_gradcheck_of_encoder(modes, paper):
    torch.manual_seed(0)
    encoder = lk.nn.Encoder(2, 1, 3, modes, width=4, depth=2, paper=paper).double()
    for weights in encoder.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    history = torch.randn(2, 2, *(5, 4)[: len(modes)], 1, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(encoder, history, fast_mode=True)


@pytest.mark.parametrize("t", [-1.0, float("nan"), float("inf"), torch.ones(3)])
def test_bad_lead_times_are_refused(t):
    with pytest.raises(ValueError, match="Lead times|Expected t"):
        lk.nn.propagate(lk.nn.Generator(4), torch.ones(2, 4), t)
