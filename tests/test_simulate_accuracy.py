"""The simulators against exact solutions and independent integrations. Each equation's notebook has a simpler case."""

import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from simulate import MEAN_SQUARES, crank_nicolson

import lgnkm_nb as lk


def wavevectors(shape, extent):
    axes = (2 * np.pi * np.fft.fftfreq(size, length / size) for size, length in zip(shape, extent))
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


def relative_error(values, truth):
    return np.linalg.norm(np.asarray(values) - truth) / np.linalg.norm(truth)


@given(st.lists(st.integers(3, 10), min_size=1, max_size=3), st.floats(1, 4), st.integers(0, 99))
def test_advection_diffusion_has_its_dispersion_relation(shape, exponent, seed):
    extent, velocity, dispersion = np.random.default_rng(seed).uniform([[3], [-2], [-1]], 8, (3, len(shape)))
    physics = {"diffusivity": 0.03, "exponent": exponent, "velocity": velocity, "dispersion": dispersion, "beta": 2}
    fields = lk.simulate("advection_diffusion", shape=shape, extent=extent, n_trajectories=1, seed=seed, **physics)
    k = wavevectors(shape, extent)
    size = np.linalg.norm(k, axis=-1)
    frequency = k @ velocity - k**3 @ dispersion - 2 * k[..., 0] / np.maximum(size, 1e-9) ** 2
    exact = np.fft.ifftn(np.fft.fftn(fields[0, 0].values) * np.exp(1.9 * (-0.03 * size**exponent - 1j * frequency)))
    assert np.allclose(fields[0, -1], exact, atol=1e-5)


@given(st.integers(3, 12), st.integers(3, 12))
def test_every_wall_mode_decays_at_its_own_rate(nx, ny):
    start = np.random.default_rng(0).standard_normal((nx, ny))
    grid = {"shape": (nx, ny), "extent": (2, 3), "boundary": ("no_flux", "fixed")}
    fields = lk.simulate("advection_diffusion", initial=start, n_frames=2, **grid)
    before, after = scipy.fft.dst(scipy.fft.dct(fields[0].values, axis=1), axis=2)
    k2 = (np.pi * np.arange(nx)[:, None] / 2) ** 2 + (np.pi * np.arange(1, ny + 1) / 3) ** 2
    assert np.allclose(fields[0, 0], start, atol=1e-6)
    assert np.allclose(after, before * np.exp(-0.05 * 0.1 * k2), atol=1e-4)


def test_a_plucked_string_returns_inverted():
    string = lk.simulate("wave", boundary="fixed", extent=3, speed=2, dt=1.5, n_frames=3).values
    assert np.allclose(string[:, 1], -string[:, 0, ::-1], atol=1e-5)
    assert np.allclose(string[:, 2], string[:, 0], atol=1e-5)


def test_waves_excite_both_branches_alike():
    fields = lk.simulate("wave", speed=3, n_trajectories=200, n_frames=1, observe=("displacement", "velocity"))
    displacement, velocity = np.fft.rfft(fields[:, 0].values)[..., 1:5].swapaxes(0, 1)
    for sign in (1, -1):
        branch = displacement + sign * 1j * velocity / (3 * np.arange(1, 5))
        assert np.allclose((abs(branch) ** 2).mean(0) / (abs(displacement) ** 2).mean(), 2, rtol=0.25)


@pytest.mark.parametrize(("viscosity", "dt"), [(0.01, 0.5), (0.01, 4), (2, 1)])
def test_cole_hopf_even_when_the_shock_is_finer_than_the_grid(viscosity, dt):
    x = np.arange(33) * 2 * np.pi / 33
    fields = lk.simulate("burgers", initial=np.sin(x), viscosity=viscosity, dt=dt, n_frames=4)
    offset = np.linspace(-25, 25, 5001)
    for t, frame in zip(fields["time"].values[1:], fields.values[0, 1:]):
        weight = scipy.special.softmax((np.cos(x[:, None] - offset) - offset**2 / (2 * t)) / (2 * viscosity), axis=1)
        assert relative_error(frame, weight @ offset / t) < 1e-4


def test_the_fibre_loses_its_decibels_and_disperses_with_the_right_sign():
    power = (abs(lk.simulate("schrodinger", n_trajectories=2, dt=1, n_frames=4)) ** 2).sum("x")
    assert np.allclose(10 * np.log10(power / power[:, 0]), -0.2 * np.arange(4), atol=1e-4)
    k = -2 * np.pi * 3 / 100
    tone = lk.simulate("schrodinger", initial=0.5 * np.exp(1j * k * np.arange(100)), loss=0, beta2=-12, n_frames=2)
    assert np.allclose(tone[0, 1] / tone[0, 0], np.exp(0.166j * (-6 * k**2 + 1.3 * 0.25)), atol=1e-6)


@pytest.mark.parametrize("boundary", ["periodic", "no_flux"])
def test_fitzhugh_nagumo_against_scipy(boundary):
    options = {"extent": (6, 5), "boundary": boundary, "observe": ("u", "v"), "n_trajectories": 1, "n_frames": 4}
    start = lk.simulate("fitzhugh_nagumo", shape=(96, 81), **options | {"n_frames": 1})[0, 0].values.astype(float)
    if boundary == "periodic":
        k2, forward, back = (wavevectors((96, 81), (6, 5)) ** 2).sum(-1), scipy.fft.fftn, scipy.fft.ifftn
    else:
        k2 = (np.pi * np.arange(96)[:, None] / 6) ** 2 + (np.pi * np.arange(81) / 5) ** 2
        forward, back = scipy.fft.dctn, scipy.fft.idctn

    def tendency(t, state):
        u, v = state.reshape(start.shape)
        du = 0.01 * back(-k2 * forward(u)).real + u - u**3 / 3 - v
        return np.ravel([du, 0.005 * back(-k2 * forward(v)).real + 0.01 * (u + 0.7 - 0.8 * v)])

    truth = solve_ivp(tendency, (0, 3), start.ravel(), t_eval=[3], rtol=1e-6).y.reshape(start.shape)
    first = int(boundary == "no_flux")  # every third cell's centre is the centre of a coarse cell
    fields = lk.simulate("fitzhugh_nagumo", shape=(32, 27), dt=1, **options)
    for ours, theirs in zip(fields.values[0, -1], truth[:, first::3, first::3]):
        assert relative_error(ours, theirs) < 1e-3


def test_navier_stokes_against_crank_nicolson():
    frames = lk.simulate("navier_stokes", shape=32, resolution=32, n_trajectories=1, n_frames=6).values
    plain = crank_nicolson(torch.tensor(frames[:, 3]), viscosity=1e-3, duration=2, step=2e-3)
    assert relative_error(frames[:, 5], plain.numpy()) < 1e-3


@pytest.mark.parametrize("viscosity", [1e-3, 10])
def test_forced_flow_from_rest(viscosity):
    fields = lk.simulate("navier_stokes", initial=np.zeros((8, 8)), viscosity=viscosity, resolution=16, n_frames=2)
    angle, rate = 2 * np.pi * (fields["x"] + fields["y"]).values, 8 * np.pi**2 * viscosity
    assert relative_error(fields[0, 1], 0.1 * (np.sin(angle) + np.cos(angle)) * -np.expm1(-2 * rate) / rate) < 1e-5


def test_navier_stokes_has_the_statistics_of_the_benchmark():
    options = {"viscosity": 1e-5, "shape": 32, "resolution": 48}
    first = lk.simulate("navier_stokes", n_trajectories=800, n_frames=1, **options)
    assert (first**2).mean() == pytest.approx(MEAN_SQUARES[1], rel=0.05)
    mean_square = (lk.simulate("navier_stokes", n_trajectories=84, **options) ** 2).mean(["trajectory", "x", "y"])
    for t in (11, 15, 20):
        assert mean_square.sel(time=t) == pytest.approx(MEAN_SQUARES[t], rel=0.05)
