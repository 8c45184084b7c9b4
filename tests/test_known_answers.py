"""Small versions of the known-answer study, and the ways in which a spectrum could mislead."""

import numpy as np
import pytest
from known_answers import run

import lgnkm_nb as lk
from lgnkm_nb.analysis import residuals

LINEAR = ["heat", "advection", "hyperviscosity", "rossby", "heat_3d", "heat_walls", "wave"]


@pytest.mark.parametrize("method", ["ours", "linear"])
@pytest.mark.parametrize("case", LINEAR)
def test_linear_equations(case, method):
    row = run(case, method, seed=7, n_trajectories=8, epochs=1)
    assert row["worst_error"] < 0.02 and row["trusted_share"] >= 0.9 and row["worst_trusted_error"] < 0.2
    assert case == "wave" or row["coefficient_error"] < 0.01


def test_observation_noise():
    row = run("advection_noisy", "ours", seed=7, n_trajectories=24, epochs=1)
    assert row["coefficient_error"] < 0.05 and row["intervals_hold"] and row["worst_trusted_error"] < 0.2


@pytest.mark.parametrize("method", ["ours", "linear"])
def test_nothing_is_trusted_in_white_noise(method):
    assert run("white_noise", method, seed=7, n_trajectories=16, epochs=3)["n_trusted"] == 0


def test_growth_is_measured_but_never_trusted_in_a_model():
    assert run("unstable", "linear", seed=7)["worst_error"] < 0.01
    row = run("unstable", "ours", seed=7, n_trajectories=16, epochs=3)
    assert row["n_trusted_growing"] == 0 and row["n_trusted"] > 0 and row["worst_trusted_error"] < 0.2


def test_a_growing_field_vouches_for_no_eigenvalue_without_a_known_linearisation(small, monkeypatch):
    """Even if every residual were small, as a network can make it on such data."""
    monkeypatch.setattr(residuals, "is_accurate", lambda *_: True)
    fields = lk.simulate("fitzhugh_nagumo", shape=(16,), n_frames=8, n_trajectories=10, progress=False)
    model = small(generator="laplacian").fit(fields, epochs=1, progress=False)
    backwards = fields.copy(data=fields.values[:, ::-1])
    assert not model.spectrum(fields).trusted.any() and model.spectrum(backwards).trusted.any()


def test_steep_burgers():
    assert run("burgers", "linear", seed=7)["leading_error"] > 0.3
    row = run("burgers", "ours", seed=7, n_trajectories=300, epochs=4)
    assert row["coefficient_error"] < 0.05 and row["leading_error"] < 0.05 and row["worst_trusted_error"] < 0.05


def test_fibre():
    row = run("fibre_20", "ours", seed=7, n_trajectories=48, epochs=5)
    assert row["coefficient_error"] < 0.015 and row["worst_trusted_error"] < 0.2


def test_too_few_trusted_eigenvalues_give_no_number():
    with pytest.warns(UserWarning, match="Too few eigenvalues are trusted"):
        found = lk.coefficients(lk.linear_spectrum(lk.simulate("advection_diffusion", max_wavenumber=2)))
    assert found.diffusivity.isnull().all() and found.velocity.isnull().all() and "Too few" in found.note


def test_an_aliased_frequency_is_not_trusted(small):
    fields = lk.simulate("advection_diffusion", velocity=9.0, dt=0.1, shape=24, max_wavenumber=7, n_frames=8)
    for line in small().fit(fields, epochs=1, progress=False).dispersion(), lk.linear_spectrum(fields).isel(branch=0):
        assert line.trusted[1:8].values.tolist() == [True] * 3 + [False] * 4
        np.testing.assert_allclose(line.frequency[1:8], 9 * line.kx[1:8], rtol=1e-4)


@pytest.mark.parametrize(("boundary", "wave"), [("fixed", np.sin), ("no_flux", np.cos)])
def test_walls_on_a_node_grid_with_an_offset(small, boundary, wave):
    x, t, k = np.linspace(0, 3, 17), 0.1 * np.arange(8), np.pi / 3 * np.arange(1, 6)
    amplitudes = np.random.default_rng(0).normal(size=(10, 1, 5)) * np.exp(-0.07 * k**2 * t[:, None])
    values = 280 + (boundary == "fixed") * 4 * x + amplitudes @ wave(np.outer(k, x))
    fields = lk.as_fields(
        values, dims=("trajectory", "time", "x"), dt=0.1, extent=3, boundary=boundary, centering="node"
    )
    model = small().fit(fields, epochs=1, progress=False)
    assert model.coefficients().diffusivity[0] == pytest.approx(0.07, rel=1e-3)
    np.testing.assert_allclose(model.predict(fields[:, :3], 0.5)[:, 0], values[:, 7], atol=1e-3)


def test_branches_are_followed_through_a_crossing(small):
    x, t, k = np.arange(20) * np.pi / 10, 0.1 * np.arange(8)[:, None, None], np.arange(1, 7)
    rates = np.array([-0.1 * k**2, np.full(6, -1.2)])
    amplitudes = np.random.default_rng(0).normal(size=(12, 1, 2, 6, 2)) @ [1, 1j] * np.exp(rates * t)
    values = (np.array([[1, 0.4], [-0.3, 1]]) @ amplitudes @ np.exp(1j * np.outer(k, x))).real
    fields = lk.as_fields(values, dims=("trajectory", "time", "channel", "x"), dt=0.1, extent=2 * np.pi)
    for spectrum in lk.linear_spectrum(fields), small().fit(fields, epochs=1, progress=False).spectrum():
        found = spectrum.growth_rate[1:7, :2].values.T
        np.testing.assert_allclose(found[np.argsort(-found[:, 0])], rates, rtol=1e-3)
