"""LGNKM as its users call it."""

import copy
import random
import signal
import warnings

import numpy as np
import pytest
import torch
import xarray as xr

import lgnkm_nb as lk
from lgnkm_nb.model.generator import KINDS

QUIET = dict(progress=False)


def same_weights(a, b, prefix=""):
    others = b.network.state_dict()
    return all(torch.equal(w, others[name]) for name, w in a.network.state_dict().items() if name.startswith(prefix))


@pytest.mark.parametrize(
    ("shape", "boundary"),
    [((13,), "periodic"), ((12, 7), "periodic"), ((7, 6, 5), "periodic"), ((9, 8), ("fixed", "no_flux"))],
)
def test_forecast_is_the_exact_solution_at_any_time_and_resolution(small, shape, boundary):
    def solve(**options):
        options = dict(shape=shape, dt=0.2, n_frames=8, n_trajectories=10, max_wavenumber=2) | options
        return lk.simulate("advection_diffusion", boundary=boundary, extent=(7, 5, 6)[: len(shape)], **options)

    model = small().fit(solve(), epochs=1, **QUIET)
    truth = solve(seed=1, dt=0.1, n_frames=40, shape=tuple(2 * size + 1 for size in shape))
    forecast = model.predict(truth.isel(time=[0, 2, 4]), t=[0, 0.1, 0.7, 3.5])
    np.testing.assert_allclose(forecast, truth.isel(time=[4, 5, 11, 39]), atol=1e-4)
    assert forecast.beyond_horizon.values.tolist() == [False, False, True, True]


@pytest.mark.parametrize("n_channels", [2, 7])
def test_channels_keep_their_names_and_their_physics(small, n_channels):
    rates = np.linspace(0.02, 0.2, n_channels)
    parts = [
        lk.simulate("advection_diffusion", diffusivity=d, seed=i, shape=11, n_frames=8) for i, d in enumerate(rates)
    ]
    fields = xr.concat(parts, "channel").assign_coords(channel=list("abcdefg"[:n_channels]))
    model = small(rank=None).fit(fields, epochs=1, **QUIET)
    history = fields.isel(trajectory=0, time=slice(3), channel=slice(None, None, -1)).transpose("x", "channel", "time")
    forecast = model.predict(history)
    assert forecast.dims == ("x", "channel", "lead") and model.error(fields) < 1e-4
    np.testing.assert_allclose(forecast.sel(channel="a").T, fields[0, 0, 3:6], atol=1e-4)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_generator_learns(burgers, kind, paper):
    make = lk.LGNKM.paper if paper else lk.LGNKM
    model = make(3, 3, rank=6, width=8, depth=1, generator=kind, learning_rate=0.01).fit(burgers, epochs=8, **QUIET)
    loss = model.learning_curve.training_loss
    assert loss[-3:].mean() < loss[:2].mean() and np.isfinite(model.spectrum().eigenvalue).all()
    if kind != "unconstrained":
        assert np.isfinite(model.predict(burgers, t=[1e6, 1e12])).all()


def test_units_and_offsets_do_not_matter(small, burgers):
    fields = burgers.astype(float)
    other = (1e-6 * fields + 300).assign_coords(time=1e3 * fields.time + 5e4, x=0.01 * fields.x)
    a, b = (small().fit(data, epochs=2, **QUIET) for data in (fields, other))
    np.testing.assert_allclose(1e6 * (b.predict(other, 300).values - 300), a.predict(fields, 0.3), atol=2e-3)
    np.testing.assert_allclose(1e3 * b.spectrum().eigenvalue[1:4, 0], a.spectrum().eigenvalue[1:4, 0], rtol=1e-3)


def test_fit_is_repeatable_and_leaves_the_caller_alone(small, burgers, fitted):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), list(warnings.filters), signal.getsignal(signal.SIGINT)

    before, values = state(), burgers.copy(deep=True)
    again = small().fit(burgers, epochs=3, **QUIET)
    again.predict(burgers), again.spectrum(burgers), again.error(burgers), lk.linear_spectrum(burgers)
    assert state() == before and burgers.identical(values)
    assert same_weights(again, fitted) and not same_weights(small().fit(burgers, epochs=3, seed=1, **QUIET), fitted)


def test_learning_curve_callback_and_second_fit(small, burgers):
    seen = []
    model = small().fit(burgers, epochs=2, callback=seen.append, **QUIET)
    assert [curve.sizes["epoch"] for curve in seen] == [1, 2] and seen[-1].equals(model.learning_curve)
    before = model.error(burgers)
    assert model.fit(burgers, epochs=12, **QUIET).learning_curve.sizes["epoch"] == 14 and model.error(burgers) < before


def test_best_weights_are_kept(small, burgers):
    """Validation has every trajectory's twin, so `error` on one of them is the validation error."""
    twins = burgers.isel(trajectory=[0] * 10, time=slice(6)).assign_coords(trajectory=range(10))
    model = small(generator="laplacian", learning_rate=0.5).fit(twins, epochs=3, **QUIET)
    model.fit(twins, epochs=5, **QUIET)
    curve = model.learning_curve.validation_error
    assert curve.argmin("epoch") != 3 and model.error(twins) == pytest.approx(float(curve.min()), rel=1e-4)


def test_budget_in_minutes_is_spent_on_a_clock(small, burgers, monkeypatch):
    ticks = iter(np.arange(0, 1000, 0.5))
    monkeypatch.setattr("time.monotonic", lambda: float(next(ticks)))
    model = small().fit(burgers, minutes=1, checkpoint=None, **QUIET)
    assert 55 < next(ticks) < 62 and model.learning_curve.sizes["epoch"] > 3


@pytest.mark.parametrize("how", ["signal", "exception"])
def test_an_interrupt_keeps_the_work(small, burgers, how):
    def interrupt(curve):
        if curve.sizes["epoch"] == 5:
            signal.raise_signal(signal.SIGINT) if how == "signal" else signal.default_int_handler(0, None)

    with pytest.warns(UserWarning, match="interrupted"):
        model = small(generator="laplacian").fit(burgers, epochs=100, callback=interrupt, **QUIET)
    untrained = small(generator="laplacian", learning_rate=0).fit(burgers, epochs=1, **QUIET)
    assert model.learning_curve.sizes["epoch"] == 5 and not model.learning_curve.finished
    assert model.error(burgers) < untrained.error(burgers) and model.spectrum().weight.notnull().all()


def test_one_long_trajectory_is_cut_into_windows(small):
    fields = lk.simulate("advection_diffusion", diffusivity=0.01, n_trajectories=1, n_frames=80, shape=16)
    model = small().fit(fields.isel(trajectory=0), epochs=1, **QUIET)
    assert model.learning_curve.step[0] > 2
    assert model.coefficients().diffusivity[0] == pytest.approx(0.01, rel=1e-3)


def test_masked_points_and_unequal_lengths(small, burgers):
    fields = burgers.copy(deep=True)
    fields[:, :, 5], fields[0, 7:] = np.nan, np.nan
    model = small().fit(fields, epochs=2, **QUIET)
    forecast = model.predict(fields, 0.2)
    assert (forecast.isnull() == (fields.x == fields.x[5])).all() and model.error(fields) < 0.3
    np.testing.assert_allclose(forecast[0], model.predict(fields[0, :7], 0.2), atol=1e-6)


def test_freeze_and_new_physics(small):
    slow, fast = (lk.simulate("advection_diffusion", diffusivity=d, shape=16, n_frames=8) for d in (0.02, 0.1))
    first, second = (small().fit(slow, epochs=1, **QUIET) for _ in range(2))
    second.fit(fast, epochs=1, freeze=["decoder", "coupling"], **QUIET)
    assert same_weights(first, second, "decoder") and same_weights(first, second, "generator.P")
    assert second.coefficients().diffusivity[0] == pytest.approx(0.1, rel=1e-3)


def test_transfer_leaves_its_source_alone(fitted, burgers, tmp_path):
    fitted.save(tmp_path / "before")
    moved = fitted.transfer(2 * burgers, n_out=5, learning_rate=1e-3, epochs=2, freeze=["coupling", "decoder"], **QUIET)
    fitted.save(tmp_path / "after")
    before, after = (lk.load(tmp_path / name) for name in ("before", "after"))
    assert same_weights(before, after, "") and before.learning_curve.identical(after.learning_curve)
    assert before.settings == after.settings and before.spectrum().identical(after.spectrum())
    assert same_weights(moved, fitted, "generator.P") and not same_weights(moved, fitted, "encoder")
    moved.save(tmp_path / "moved")
    assert lk.load(tmp_path / "moved").predict(burgers).sizes["lead"] == 5 and moved.learning_curve.epoch.size == 2


def test_the_fine_field_cannot_hide_between_frames(fitted, burgers):
    model = copy.deepcopy(fitted)
    model.network.log_fading.data[1] = 2
    for rate in 0, 0.01:  # the start stays the best, and then it does not
        assert model.transfer(burgers, epochs=2, learning_rate=rate, **QUIET).network.log_fading[1] <= 0


def test_rollout_encodes_its_own_forecast(fitted, burgers):
    history, first = burgers[:, :3], fitted.predict(burgers[:, :3])
    second = fitted.predict(history.copy(data=first.values), [0.1, 0.6])
    rolled = fitted.rollout(history, [1.2, 0.2, 0.7, 0.6])
    np.testing.assert_allclose(rolled, np.stack([second[:, 1], first[:, 0], second[:, 0], first[:, 2]], 1), atol=1e-5)


def test_a_mode_of_two_channels_is_listed_once_and_shows_both(small):
    fields = lk.simulate("wave", speed=0.5, shape=16, n_frames=10, observe=("displacement", "velocity"))
    model = small(rank=8).fit(fields, epochs=1, progress=False)
    assert model.spectrum().trusted.sum("branch")[1:5].values.tolist() == [2] * 4
    mode = model.mode(3)
    np.testing.assert_allclose(mode.sel(channel="velocity") / mode.sel(channel="displacement"), mode.eigenvalue, 1e-2)


def test_encoding_once_gives_the_same_forecasts(fitted, burgers):
    encoded, times = fitted.encode(burgers), [0.05, 0.3, 0.35, 0.3, 0.4, 50.03]
    assert encoded.at(times).identical(fitted.predict(burgers, times))
    for t, expected in zip(times, encoded.at(times).transpose("lead", ...)):  # one at a time, from remembered segments
        assert encoded.at(t).identical(fitted.predict(burgers, t))
        np.testing.assert_allclose(encoded.at(t).squeeze("lead"), expected, atol=1e-5)


def test_error_is_the_papers_relative_l2(fitted, burgers):
    truth = burgers.values[:, 3:6]
    for forecast, persistence in (fitted.predict(burgers[:, :3]).values, False), (burgers.values[:, 2:3], True):
        expected = np.mean(np.linalg.norm(forecast - truth, axis=(1, 2)) / np.linalg.norm(truth, axis=(1, 2)))
        assert fitted.error(burgers, persistence=persistence) == pytest.approx(expected, rel=1e-4)


def test_results_survive_netcdf(fitted, burgers, tmp_path):
    results = (
        fitted.spectrum(),
        fitted.dispersion(),
        fitted.learning_curve,
        fitted.predict(burgers).to_dataset(name="u"),
    )
    linear = lk.linear_spectrum(lk.simulate("advection_diffusion"))
    for number, result in enumerate([*results, linear, lk.coefficients(linear)]):
        result.to_netcdf(tmp_path / f"{number}.nc")
        assert xr.load_dataset(tmp_path / f"{number}.nc").equals(result)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, fields: lk.LGNKM(n_in=0), "n_in"),
        (lambda model, fields: lk.LGNKM(generator="stable"), "laplacian"),
        (lambda model, fields: lk.LGNKM().spectrum(), "no weights yet"),
        (lambda model, fields: lk.LGNKM().fit(fields), "Too few frames"),
        (lambda model, fields: lk.LGNKM(3, 3, modes=(4, 4)).fit(fields), "each of 1 axes"),
        (lambda model, fields: lk.LGNKM(3, 3, rank=10**6).fit(fields), "GB of memory"),
        (lambda model, fields: model.fit(fields, minutes=1, epochs=1), "one budget"),
        (lambda model, fields: model.fit(fields, freeze="S"), "coupling"),
        (lambda model, fields: model.fit(fields, device="abacus"), "device"),
        (lambda model, fields: model.rollout(fields, 1e9), "Use predict"),
        (lambda model, fields: model.predict(fields, -1), "lead times"),
        (lambda model, fields: model.predict(fields[:, :2], 1), "Too few frames"),
        (lambda model, fields: model.predict(fields[:, ::2], 1), "time step"),
        (lambda model, fields: model.predict(fields[:, :, ::4], 1), "resolves"),
    ],
)
def test_bad_input_names_the_cause(fitted, burgers, call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted, burgers)
