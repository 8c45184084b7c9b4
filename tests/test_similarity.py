"""KoopSTD and distances: exact solutions, invariances, the kinds of input, and small versions of the benchmarks."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.stats import ortho_group
from similarity_data import decision_attractors, lorenz_clips, mixing, poisson_recordings
from sklearn.metrics import silhouette_score

import lgnkm_nb as lk
from lgnkm_nb.similarity.distances import spectra
from lgnkm_nb.systems.attractors import DECISION_DT, linear_system

seeds = st.integers(0, 10**6)


def oscillator(frequency=0.3, seed=0, **options):
    return linear_system([0.95 * np.exp(1j * frequency)], driven=True, seed=seed, **options)


def random_system(rng):
    multipliers = rng.uniform(0.6, 0.99, 2) * np.exp(1j * rng.uniform(0.05, 1, 2))
    return linear_system(multipliers[: rng.integers(1, 3)].tolist(), driven=True, seed=rng.integers(10**6))[0]


def mismatch(found, exact):
    assert len(found) == len(exact)
    costs = np.abs(np.subtract.outer(np.asarray(found), exact))
    return costs[linear_sum_assignment(costs)].max()


@given(seeds, st.integers(1, 5), st.sampled_from([1, 7]), st.sampled_from([200, 1000]))
def test_a_linear_system_gives_its_eigenvalues(seed, n_pairs, n_trials, n_samples):
    rng = np.random.default_rng(seed)
    rates = -rng.uniform(0, 0.05, n_pairs) + 1j * rng.uniform(0.02, 0.5) * np.arange(1, n_pairs + 1)
    states = linear_system([*np.exp(rates), 0.9], n_trials=n_trials, n_samples=n_samples, seed=seed)
    spectrum = lk.KoopSTD().fit(states @ mixing(states.shape[2], 10, rng) + 3).spectrum()
    assert mismatch(spectrum.eigenvalue, [*rates, *rates.conj(), np.log(0.9)]) < 1e-9
    assert spectrum.residual.max() < 1e-8 and np.allclose(
        spectrum.multiplier, np.exp(spectrum.eigenvalue * spectrum.hop)
    )


def test_one_channel_is_enough():
    rates = np.array([-0.002 + 0.1j, -0.01 + 0.35j])
    signal = linear_system(np.exp(rates).tolist(), n_samples=1000)[0].sum(axis=1)
    assert mismatch(lk.KoopSTD().fit(signal).spectrum().eigenvalue, [*rates, *rates.conj()]) < 1e-9


def test_a_window_of_one_is_plain_dmd():
    states = random_system(np.random.default_rng(1))
    before, after = (part - part.mean(axis=0) for part in (states[:-1], states[1:]))
    exact, vectors = np.linalg.eig(np.linalg.pinv(before) @ after)
    residuals = np.linalg.norm(after @ vectors - exact * (before @ vectors), axis=0) / np.linalg.norm(
        before @ vectors, axis=0
    )
    spectrum = lk.KoopSTD(window=1).fit(states).spectrum()
    assert mismatch(spectrum.multiplier, exact) < 1e-12 and mismatch(spectrum.residual, residuals) < 1e-12


@pytest.mark.parametrize("modulus", [0.8, 0.9])
def test_the_window_does_not_hide_damping(modulus):
    spectrum = lk.KoopSTD().fit(linear_system([modulus * np.exp(0.3j)], n_samples=10_000, driven=True)).spectrum()
    assert np.exp(spectrum.growth_rate[0]) == pytest.approx(modulus, abs=0.015)


def test_only_systems_that_relax_get_a_hop_longer_than_the_window():
    systems = [linear_system([value], n_samples=20_000, driven=True, seed=i) for i, value in enumerate((0.95, 0.98))]
    matrix = lk.distances(systems)
    assert matrix.hop > matrix.window and matrix[0, 1] == pytest.approx(0.98**matrix.hop - 0.95**matrix.hop, abs=0.05)
    assert np.allclose(lk.distances(systems, method=lk.KoopSTD(window=matrix.window, hop=matrix.hop)), matrix)
    with_tone = lk.distances([systems[0], systems[1] + 0.5 * np.sin(0.3 * np.arange(20_000))[:, None]])
    assert 0.3 * with_tone.hop < np.pi


def test_keep_selects_by_residual_and_keeps_pairs_whole():
    states = np.dstack([0.1 * linear_system([np.exp(0.2j)]), oscillator(0.6)])
    spectrum = lk.KoopSTD(rank=4, keep=1).fit(states).spectrum()
    assert spectrum.weight.values.tolist() == [0.5, 0.5, 0, 0]
    assert np.allclose(abs(spectrum.frequency[:2]), 0.2, atol=1e-3)


@given(seeds, st.integers(2, 20))
def test_mixing_the_channels_changes_nothing(seed, n_channels):
    rng = np.random.default_rng(seed)
    states = random_system(rng)
    channels = states @ rng.normal(size=(states.shape[1], n_channels)) + 0.2 * rng.normal(size=(500, n_channels))
    assert lk.distances([channels, channels @ mixing(n_channels, 1e4, rng)])[0, 1] < 1e-9


def test_wide_data_is_invariant_under_rotation_and_scale():
    rng = np.random.default_rng(0)
    wide = [
        oscillator(w, n_samples=150)[0] @ rng.normal(size=(2, 200)) + rng.normal(size=(150, 200)) for w in (0.3, 0.9)
    ]
    matrix = lk.distances([wide[0], 7 * wide[0] @ ortho_group.rvs(200, random_state=0), wide[1]])
    assert not matrix.whiten and matrix[0, 1] < 1e-9 and matrix[0, 2] > 0.4


@given(seeds, st.sampled_from([1, 2]), st.sampled_from([None, 2]))
def test_it_is_a_metric_at_fixed_settings(seed, p, keep):
    rng = np.random.default_rng(seed)
    systems = [random_system(rng) for _ in range(3)]
    method = lk.KoopSTD(window=12, hop=2, whiten=True, keep=keep)
    matrix = lk.distances(systems, systems, method, p=p).values  # every entry is solved, none mirrored
    assert np.allclose(matrix, matrix.T, atol=1e-12) and np.allclose(matrix.diagonal(), 0, atol=1e-7)
    assert (matrix[:, None] <= matrix[:, :, None] + matrix + 1e-9).all() and (matrix + np.eye(3) > 1e-4).all()
    assert np.isclose(lk.distances(systems[:2], method=method, p=p)[0, 1], matrix[0, 1])


def test_fast_tones_do_not_alias():
    tones = [np.sin(frequency * np.arange(2000)) for frequency in (0.05, 0.05 + np.pi / 4, 0.05 + np.pi / 2, 3)]
    assert (lk.distances(tones).values + np.eye(4) > 0.5).all()


def test_every_kind_of_input_gives_the_same_system():
    trials = oscillator(n_trials=4, n_samples=200)
    trials.flags.writeable = False
    forms = {
        "array": trials,
        "list": list(trials),
        "tensor": torch.tensor(trials, requires_grad=True),
        "labelled": xr.DataArray(trials, dims=("trial", "time", "neuron")).transpose(),
        "constant and repeated channels": np.dstack([trials, np.full((4, 200, 1), 0.1), trials[..., :1]]),
        "units far apart": trials * [1e-150, 1e150],
        "complex": trials @ [[1], [1j]],
    }
    matrix = lk.distances(forms | {"single": trials.astype(np.float32)})
    assert matrix.system.values.tolist() == [*forms, "single"]
    assert matrix[0, :-1].max() < 1e-9 and matrix[0, -1] < 1e-5


def test_no_frame_crosses_from_one_trial_to_the_next():
    exact = 0.98 * np.exp(0.3j)
    trials = [trial[:n] for trial, n in zip(linear_system([exact], n_trials=4), (90, 3, 200, 41))]
    assert mismatch(np.exp(lk.KoopSTD().fit(trials).spectrum().eigenvalue), [exact, exact.conjugate()]) < 1e-9


@pytest.mark.parametrize("dt", [0.01, 0.013])
def test_sampling_rates_are_made_common(dt):
    def sampled(rate, dt):
        return lk.as_series(linear_system([np.exp(rate * dt)], n_samples=round(20 / dt)), dt=dt)

    matrix = lk.distances([sampled(-0.1 + 5j, 0.04), sampled(-0.1 + 5j, dt), sampled(-0.1 + 5j * dt / 0.04, 0.04)])
    assert matrix.attrs["dt"] == 0.04 and matrix[0, 1] < 1e-3 and matrix[0, 2] > 0.1


def test_parallel_and_saved_results(tmp_path):
    systems = {f"ω={w}": oscillator(w) for w in (0.2, 0.4, 0.6)}
    matrix = lk.distances(systems)
    assert np.allclose(lk.distances(systems, n_jobs=2), matrix)
    matrix.to_netcdf(tmp_path / "matrix.nc", engine="scipy")
    pinned = lk.KoopSTD.like(xr.load_dataarray(tmp_path / "matrix.nc", engine="scipy"))
    assert np.allclose(lk.distances(systems, method=pinned), matrix) and pinned.window == matrix.window


@pytest.mark.parametrize("method", ["cka", "procrustes", "cross_correlation"])
def test_baselines_match_samples_and_not_dynamics(method):
    first = oscillator(n_samples=2000)[0]
    matrix = lk.distances([first, 3 * first[:, ::-1], oscillator(n_samples=2000, seed=1)], method=method)
    assert matrix[0, 1] < 1e-6 and matrix[0, 2] > 0.5


def waves(velocity, diffusivity, seed, size=32):
    k, time, x = np.arange(1, 6), 0.05 * np.arange(30), np.arange(size) * 2 * np.pi / size
    rates = -diffusivity * k**2 - 1j * velocity * k
    start = np.exp(2j * np.pi * np.random.default_rng(seed).random(5))
    values = (start * np.exp(np.outer(time, rates))) @ np.exp(1j * np.outer(k, x))
    return lk.as_fields(values.real, dims=("time", "x"), dt=0.05, extent=2 * np.pi, boundary="periodic"), rates


def test_fields_give_the_eigenvalues_of_each_band():
    fields, rates = waves(2, 0.1, seed=0)
    spectrum = lk.KoopSTD().fit(fields).spectrum()
    assert mismatch(spectrum.eigenvalue, [*rates, *rates.conj()]) < 1e-9
    assert np.allclose(spectrum.growth_rate, -0.1 * spectrum.wavenumber**2)
    matrix = lk.distances([fields, waves(2, 0.1, seed=1, size=49)[0], waves(2, 0.3, seed=0)[0]])
    assert matrix[0, 1] < 1e-9 and matrix[0, 2] > 0.01
    assert lk.distances([fields, fields.values[0]])[0, 1] < 1e-9  # beside a series, points are channels


def test_models_are_compared_by_their_generators():
    ensembles = [xr.concat([waves(v, 0.1, seed)[0] for seed in range(8)], "trajectory") for v in (1, 2)]
    models = [lk.LGNKM(n_in=2, n_out=3, modes=8).fit(fields, epochs=1, progress=False) for fields in ensembles]
    spectrum = models[0].spectrum()
    shifted = spectrum.assign(eigenvalue=spectrum.eigenvalue - 0.25).isel(branch=slice(None, None, -1))
    matrix = lk.distances([*models, shifted])
    assert matrix.method == "generator" and matrix[0, 2] == pytest.approx(0.25, rel=1e-4)
    assert 1 < matrix[0, 1] < 5  # frequencies differ by k, which runs from 1 to 5
    with pytest.raises(ValueError, match="no models among it"):
        lk.distances([models[0], ensembles[0]])


def test_a_change_of_latent_basis_does_not_move_a_model(burgers):
    model = lk.LGNKM.paper(n_in=3, n_out=3, rank=4, modes=4, width=8, generator="unconstrained")
    generator = model.fit(burgers, epochs=1, progress=False).network.generator
    generator.b.data.fill_(-0.5)  # a multiple of the identity is the same in every basis
    generator.P.data = 0.3 * torch.randn(4, 4, generator=torch.Generator().manual_seed(0))
    change = torch.tensor(mixing(4, 10, np.random.default_rng(0)), dtype=torch.float32)
    other = copy.deepcopy(model)
    other.network.encoder.register_forward_hook(lambda module, inputs, latent: latent @ change.T)
    other.network.generator.P.data = change @ generator.P.data @ change.inverse()
    half_changed = other.spectrum(burgers)
    other.network.decoder.first.weight.data @= change.inverse()
    matrix = lk.distances([model.spectrum(burgers), other.spectrum(burgers), half_changed])
    assert matrix[0, 1] < 1e-4 and matrix[0, 2] > 1e-2


@pytest.mark.parametrize(("view", "least"), [("clean", 0.97), ("noisy", 0.93), ("mixed", 0.97), ("tanh", 0.75)])
def test_lorenz_regimes_are_told_apart(view, least, clips):
    systems, labels = clips[view]
    assert silhouette_score(lk.distances(systems), labels, metric="precomputed") >= least


@pytest.fixture(scope="module")
def clips():
    return lorenz_clips(n_clips=4, seed=50)


def test_repeated_trials_show_the_dynamics_behind_a_shared_input():
    systems, labels = decision_attractors(n_systems=1, n_trials=30, seed=50)
    line, point = (spectra(systems)[labels.index(kind)] for kind in ("line", "point"))
    assert line.is_departure and abs(line.eigenvalue[0]) < 0.3 * DECISION_DT
    rates = point.growth_rate / DECISION_DT
    assert -9.5 < rates.min() < -7.5 and -5.3 < rates.max() < -3.7


def test_spike_counts_land_nearest_their_source():
    sources, recordings = poisson_recordings(seed=50)
    matrix = lk.distances(recordings, sources + recordings).values
    matrix[:, len(sources) :] += np.diag(np.full(len(sources), np.inf))
    assert matrix.argmin(axis=1).tolist() == list(range(len(sources)))


def test_groups_of_one_kind_give_uniform_p_values():
    matrix, rng = lk.distances([oscillator(seed=seed) for seed in range(12)]), np.random.default_rng(0)
    results = [lk.compare_groups(matrix, rng.permutation(12) % 2, n_permutations=49, seed=i) for i in range(60)]
    assert np.mean([result.p_value for result in results]) == pytest.approx(0.5, abs=0.12)
    by_name = lk.compare_groups(matrix, {name: name < 4 for name in reversed(range(12))})
    assert by_name.equals(lk.compare_groups(matrix, np.arange(12) < 4))


@pytest.mark.parametrize(
    ("system", "settings", "cause"),
    [
        (np.full((100, 2), 0.1), {}, "constant"),
        (np.full((100, 2), np.inf), {}, "finite"),
        (np.eye(3), {}, "too short"),
        ("run.csv", {}, "open_series"),
        (oscillator(n_samples=30), {"rank": 20}, "four pairs"),
        (oscillator(), {"window": 10**5}, "two windows"),
        (oscillator(), {"hop": 10**5}, "too short"),
        (np.eye(30), {"whiten": True}, "whiten=False"),
        (oscillator(), {"bands": True}, "must be fields"),
    ],
)
def test_bad_input_names_the_cause(system, settings, cause):
    with pytest.raises(ValueError, match=cause):
        lk.KoopSTD(**settings).fit(system)


def test_a_fit_needs_neither_torch_nor_pot():
    script = "import sys, numpy, lgnkm_nb; lgnkm_nb.KoopSTD().fit(numpy.sin(numpy.arange(99))); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "lgnkm_nb.similarity.modes" in modules and not {"torch", "ot", "sklearn"} & set(modules)
