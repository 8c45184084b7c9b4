"""Power spectra, spatial modes, the paper's statistics and gauge alignment, against known answers."""

import copy

import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

import lgnkm_nb as lk
from lgnkm_nb.analysis.notes import notes
from lgnkm_nb.data import trajectories
from lgnkm_nb.training.storage import build

TINY = dict(n_in=2, n_out=3, width=8, depth=1)


def peak(power):
    return power.isel(power.argmax(...))


@given(
    shape=st.lists(st.sampled_from([3, 5, 7]), min_size=1, max_size=3),
    boundary=st.sampled_from(["periodic", "no_flux"]),
    is_complex=st.booleans(),
    window=st.integers(2, 12),
)
def test_power_adds_up_to_the_variance_of_each_channel(shape, boundary, is_complex, window):
    real, imaginary = np.random.default_rng(window).normal(size=(2, 3, 9, 2, *shape))
    values = 1e4 + (real + 1j * imaginary if is_complex else real)
    values[:, :, 1] *= 50
    values[1, 4:] = np.nan
    dims = ("trajectory", "time", "channel", *"xyz"[: len(shape)])
    fields = lk.as_fields(values, dims=dims, boundary=boundary, centering="cell")
    variance = np.nanvar(values, axis=(0, 1)).real.reshape(2, -1).mean(1)
    np.testing.assert_allclose(lk.power_spectrum(fields, window=window).sum(["wavevector", "frequency"]), variance)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("kx, frequency", [(np.pi, 9.0), (-np.pi, 9.0), (np.pi, -4.0)])
def test_a_travelling_wave_peaks_at_its_eigenvalue(kx, frequency, is_complex):
    t, x, y = np.meshgrid(0.1 * np.arange(150), np.arange(8) / 2, np.arange(5), indexing="ij")
    wave = np.exp(1j * (kx * x - 0.4 * np.pi * y - frequency * t))
    fields = lk.as_fields(wave if is_complex else wave.real, dims=("time", "x", "y"), dt=0.1, extent=(4, 5))
    found, sign = peak(lk.power_spectrum(fields)), 1 if is_complex else np.sign(kx)
    np.testing.assert_allclose([found.kx, found.ky], [sign * kx, -sign * 0.4 * np.pi])
    assert abs(found.frequency - sign * frequency) < 0.13
    linear = lk.linear_spectrum(fields).sel(wavevector=found.wavevector, branch=0)
    assert abs(linear.frequency - found.frequency) < 0.13


def test_a_standing_wave_between_fixed_walls_has_both_signs_of_frequency():
    t, x = np.meshgrid(0.1 * np.arange(120), np.linspace(0, 2, 9), indexing="ij")
    values = 300 + 10 * x + np.sin(1.5 * np.pi * x) * np.cos(6 * t)
    power = lk.power_spectrum(lk.as_fields(values, dims=("time", "x"), dt=0.1, extent=2, boundary="fixed"))
    assert np.isclose(peak(power).kx, 1.5 * np.pi) and abs(abs(peak(power).frequency) - 6) < 0.14
    np.testing.assert_allclose(power, power.values[:, ::-1], atol=1e-12)


def test_power_is_the_same_streamed_from_disk(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(3, 20, 6))
    values[2, 7:] = np.nan
    np.save(tmp_path / "u.npy", values)
    dims = ("trajectory", "time", "x")
    expected = lk.power_spectrum(lk.as_fields(values, dims=dims), window=8)
    monkeypatch.setattr(trajectories, "RESIDENT_BYTES", 0)
    xr.testing.assert_allclose(lk.power_spectrum(lk.open_fields(tmp_path / "u.npy", dims=dims), window=8), expected)
    with pytest.raises(ValueError, match="at least 2 frames"):
        lk.power_spectrum(lk.as_fields(values[:, :1], dims=dims))


@pytest.fixture(scope="module")
def fields():
    return lk.simulate("advection_diffusion", shape=(9, 7), extent=(5, 3), n_trajectories=8, n_frames=6)


@pytest.fixture(scope="module")
def laplacian(fields):
    model = lk.LGNKM(**TINY, rank=6, modes=3, generator="laplacian")
    return model.fit(fields, epochs=2, validation=0.25, progress=False)


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_mode_is_a_plane_wave_with_the_variance_of_its_weight(fields, is_complex):
    fields = 40 * (fields.copy(data=fields.values + 1j * fields.values[::-1]) if is_complex else fields)
    model = lk.LGNKM(**TINY, rank=4).fit(fields, epochs=1, validation=0.25, progress=False)
    line = model.dispersion()
    heavy = line.weight.argsort().values[-2:]
    modes = [model.mode(wavevector) for wavevector in heavy]
    for mode, wavevector in zip(modes, heavy):
        wave = np.exp(1j * (mode.kx * mode.x + mode.ky * mode.y))
        np.testing.assert_allclose(mode / abs(mode).mean(), wave, atol=0.02)
        assert mode.eigenvalue == line.eigenvalue[wavevector]
    variances = [float((abs(mode) ** 2).mean()) / (1 if is_complex else 2) for mode in modes]
    scaled_size = model.fitted.measured["size"][heavy, line.branch[heavy]] * float(model.network.scaling.spread)
    np.testing.assert_allclose(variances, scaled_size**2 * (1 if is_complex else 2), rtol=0.05)
    np.testing.assert_allclose(variances[0] / variances[1], modes[0].weight / modes[1].weight, rtol=0.02)


def test_every_branch_has_the_mode_of_its_own_eigenvalue(fields, laplacian):
    """A linear decoder responds alike at every state, so each mode's variance is in proportion to its weight."""
    model = copy.deepcopy(laplacian)
    model.network.decoder.first.bias.data.fill_(10)  # far along the straight part of the activation
    model.fit(fields, epochs=1, validation=0.25, freeze="decoder", progress=False)
    modes = [model.mode(4, branch) for branch in range(6)]
    ratios = np.array([float((abs(mode) ** 2).mean() / mode.weight) for mode in modes])
    np.testing.assert_allclose(ratios, ratios[0], rtol=0.02)
    for wavevector, branch in [(99, 0), (1.5, 0), (-1, 0), (0, 6), ((1, 0), None)]:
        with pytest.raises(ValueError, match="whole number from 0"):
            model.mode(wavevector, branch)


def test_a_mode_never_takes_the_amplitude_of_a_twin_in_another_channel():
    waves = lk.simulate("wave", shape=9, speed=2, observe=("displacement", "velocity"), n_trajectories=8, n_frames=6)
    model = lk.LGNKM(**TINY).fit(waves, epochs=1, validation=0.25, progress=False)
    row = model.spectrum().sel(wavevector=1)
    modes = [model.mode(1, branch) for branch in row.branch.values[row.trusted]]
    assert modes and all(mode.dims == ("channel", "x") for mode in modes)
    assert len(modes) == 2  # one for each direction, though each eigenvalue is repeated for the second channel
    for mode in modes:
        displacement, velocity = mode.values
        np.testing.assert_allclose(velocity, complex(mode.eigenvalue) * displacement, rtol=0.02)


def untrained(model, seed):
    other = copy.deepcopy(model)
    other.fitted.network, other.fitted.measured = build(model.network.architecture, seed), {}
    return other


def test_an_untrained_model_passes_the_viscous_scaling_test_and_the_null_says_so(laplacian):
    state = torch.get_rng_state()
    result = lk.paper_statistics(untrained(laplacian, 0), untrained(laplacian, 1), draws=19)
    dominant = result.sel(statistic="dominant_r2")
    np.testing.assert_allclose([dominant.value, *dominant.null], 1, atol=1e-9)
    assert dominant.p_value == 1 and result.p_value.sel(statistic="d_r2").isnull()
    assert torch.equal(state, torch.get_rng_state())


def test_statistics_match_a_direct_calculation(laplacian):
    model, random = untrained(laplacian, 0), torch.Generator().manual_seed(0)
    for weights in model.network.generator.parameters():
        weights.data = torch.randn(weights.shape, generator=random)
    spectrum, result = model.spectrum(), lk.paper_statistics(model, model, draws=19)
    direct = linregress(spectrum.k2, spectrum.growth_rate.max("branch")).rvalue ** 2
    assert direct < 0.9999 and result.value.sel(statistic="dominant_r2") == pytest.approx(direct, abs=1e-6)
    same = result.sel(statistic=["singular_values_r2", "d_r2", "alpha_r2", "cosine"])
    np.testing.assert_allclose([same.value, same.p_value], [[1] * 4, [1 / 20] * 4])
    assert lk.paper_statistics(model, draws=1).statistic.values.tolist() == ["dominant_r2"]


def test_statistics_refuse_other_generators(fields, laplacian):
    free = lk.LGNKM(**TINY, rank=4, modes=2).fit(fields, epochs=1, validation=0, progress=False)
    with pytest.raises(ValueError, match="generator='laplacian', but got 'free'"):
        lk.paper_statistics(laplacian, free)
    with pytest.raises(ValueError, match="one rank"):
        lk.align(laplacian, free, fields)
    assert "never checked" in notes(free.spectrum())[0] and free.mode(1).amplitude == "arbitrary"


def in_basis(model, change):
    """The model with latent channels change·z."""
    other = copy.deepcopy(model)
    whole = torch.block_diag(change, torch.eye(1))  # the encoder's last output is no latent channel
    other.network.encoder.register_forward_hook(lambda module, inputs, latent: latent @ whole.T)
    other.network.mean.data = change @ other.network.mean.data
    generator = other.network.generator
    generator.P.data = change @ generator.coupling().detach() @ change.inverse()
    return other


def test_alignment_recovers_a_planted_rotation(fields, laplacian):
    rotation = torch.linalg.qr(torch.randn(6, 6, generator=torch.Generator().manual_seed(0))).Q
    result = lk.align(laplacian, in_basis(laplacian, 3 * rotation), fields)
    before, after = result.sel(alignment="none"), result.sel(alignment="orthogonal")
    assert 1 < result.n_excited <= 6 and before.explained < 0.5 and abs(before.cosine) < 0.7
    np.testing.assert_allclose([after.explained, after.cosine], 1, atol=1e-5)
    np.testing.assert_allclose(after["map"], rotation.T / 3, atol=1e-3)
    np.testing.assert_allclose(after.coupling, result.reference, atol=1e-4)


def test_alignment_recovers_a_planted_shear_and_finds_less_in_a_stranger(fields, laplacian):
    shear = torch.eye(6) + torch.ones(6, 6).triu(1)
    result = lk.align(laplacian, in_basis(laplacian, shear), fields)
    np.testing.assert_allclose(result["map"].sel(alignment="linear"), shear.inverse(), atol=0.01)
    assert result.explained.sel(alignment="linear") > 0.9999 > result.explained.sel(alignment="orthogonal")
    assert lk.align(laplacian, untrained(laplacian, 5), fields).explained.sel(alignment="orthogonal") < 0.99
    with pytest.raises(ValueError, match="Too few frames"):
        lk.align(laplacian, laplacian, fields[0, :3])
