"""The encoder's look-ahead: when it is chosen, what it learns, and that the rest of the model holds with it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import lgnkm_nb as lk
from lgnkm_nb.model.losses import relative_error

ONCE = dict(epochs=1, progress=False)


@pytest.fixture(scope="module")
def looking(small):
    return partial(small, look_ahead=True)


def travelling(wandering, n_trajectories, n_frames, shape, speed=0.7, dt=1.0):
    """Two waves on a periodic grid, whose speeds wander by so much at each frame."""
    rng = np.random.default_rng(0)
    steps = rng.normal(speed * dt, wandering, (2, n_trajectories, n_frames))
    first, second = (rng.uniform(0, 7, (2, n_trajectories, 1)) + steps.cumsum(2))[..., None]
    x = sum(np.meshgrid(*(np.arange(size) * 2 * np.pi / size for size in shape), indexing="ij")).ravel()
    values = (np.sin(x - first) + np.sin(2 * x - 2 * second)).reshape(n_trajectories, n_frames, *shape)
    dims = ("trajectory", "time", "x", "y")[: 2 + len(shape)]
    return lk.as_fields(values.astype(np.float32), dims=dims, boundary="periodic", dt=dt)


@pytest.mark.parametrize(("wandering", "expected"), [(0.0, False), (0.3, True)])
def test_it_is_chosen_only_where_waves_lose_their_phase(small, wandering, expected):
    fields = np.tanh(2 * travelling(wandering, 40, 12, (36, 30)))
    model = small(n_out=9, modes=4, batch_size=40).fit(fields, validation=0, **ONCE)
    assert bool(model.network.look_ahead) == expected


def test_the_half_step_that_no_frame_shows_is_the_true_one(looking):
    """At 0.8 and 1.6 radians a frame, the mean of two frames is a poor guess of the field between them."""
    fine = travelling(0.0, 48, 13, (16,), speed=0.8, dt=0.5)
    network = looking(width=24, depth=2).fit(fine[:, ::2], epochs=5, validation=0, progress=False).network
    frames = network.scaling(torch.tensor(fine.values[..., None], device=network.scaling.spread.device))
    halfway = network.look_ahead(frames[:, 0:5:2], network.scaling.largest)[:, 3]
    interpolated = relative_error((frames[:, 4] + frames[:, 6]) / 2, frames[:, 5]).mean()
    assert relative_error(halfway, frames[:, 5]).mean() < 0.5 * interpolated


def test_it_is_bounded_whatever_its_weights(looking, burgers):
    network = looking().fit(burgers, **ONCE).network.cpu()
    torch.nn.init.normal_(network.look_ahead.stepper.project.weight, std=1e6)
    history = network.scaling(torch.tensor(burgers.values[:, :3, :, None]))
    sizes = network.look_ahead(history, network.scaling.largest).square().mean((2, 3)).sqrt()
    assert float(sizes.max()) == pytest.approx(2 * float(network.scaling.largest), rel=0.2)


@pytest.mark.parametrize("kind", ["complex", "masked channels between walls", "volume", "long horizon"])
def test_every_kind_of_field_trains_and_comes_back_from_a_file(looking, kind, tmp_path):
    shape = {"volume": (8, 7, 6), "masked channels between walls": (2, 40, 30)}.get(kind, (24,))
    values = np.random.default_rng(0).normal(size=(6, 26, *shape)).cumsum(1)
    dims, options = ("trajectory", "time", *"xyz"[: len(shape)]), dict(boundary="periodic")
    if kind == "masked channels between walls":
        values[..., 5:8, 5:8], dims, options = np.nan, (*dims[:2], "channel", "x", "y"), dict(boundary="no_flux")
    fields = lk.as_fields(values * (np.exp(1j * values) if kind == "complex" else 1), dims=dims, **options)
    n_out = 23 if kind == "long horizon" else 3
    model = looking(n_out=n_out, modes=3).fit(fields[:, : 3 + n_out], **ONCE)
    assert model.network.look_ahead.stepper.project.weight.any() and np.isfinite(model.error(fields))
    model.save(tmp_path / "model.safetensors")
    assert lk.load(tmp_path / "model.safetensors").predict(fields, 0.5).identical(model.predict(fields, 0.5))
    assert np.isfinite(model.transfer(fields[:, :5], n_out=2, **ONCE).error(fields))


def test_a_growing_flow_keeps_only_the_mean_that_it_began_with(looking):
    waves = travelling(0.3, 12, 9, (16,))
    mean = np.cos(2 * np.pi * waves.x)
    growing = lk.as_fields((waves + mean) * (1 + waves.time), boundary="periodic", dt=1.0)
    model = looking().fit(growing, **ONCE)
    lasting, t = model.network.architecture.lasting, [0.5, 3, 6, 9, 1e4]
    faded = model.predict(growing, t) - float(model.network.scaling.offset)
    model.network.architecture = replace(model.network.architecture, lasting=1.0)
    whole = model.predict(growing, t) - float(model.network.scaling.offset)
    shares = np.array([1, 1, (1 + lasting) / 2, lasting, lasting])[:, None]
    np.testing.assert_allclose(faded, whole * shares, atol=1e-4)
    assert 0.05 < lasting < 0.2  # the mean grows ninefold


def test_each_fit_judges_anew_whether_the_mean_lasts(small, looking):
    steady = travelling(0.3, 12, 9, (16,))
    growing = steady.copy(data=steady * (1 + steady.time))
    model = looking().fit(growing, **ONCE)
    assert model.network.architecture.lasting < 1 == model.transfer(steady, **ONCE).network.architecture.lasting
    assert small().fit(growing, **ONCE).network.architecture.lasting == 1


def test_freezing_the_encoder_freezes_it(looking, burgers):
    model = looking().fit(burgers, **ONCE)
    later = model.transfer(burgers, freeze="encoder", **ONCE)
    torch.testing.assert_close(
        later.network.look_ahead.state_dict(), model.network.look_ahead.state_dict(), rtol=0, atol=0
    )


def test_the_paper_preset_refuses_it():
    with pytest.raises(ValueError, match="does not look ahead"):
        lk.LGNKM.paper(look_ahead=True)


def test_it_learns_in_mixed_precision_as_in_single(looking, burgers):
    models = [looking(mixed_precision=choice).fit(burgers, epochs=3, progress=False) for choice in (False, True)]
    single, mixed = (float(model.learning_curve.training_loss[-1]) for model in models)
    assert single != mixed and mixed == pytest.approx(single, rel=0.05)
