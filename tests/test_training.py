"""What makes training fast: symmetries, mixed precision, sublattices, and steps that never wait for a GPU."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
import torch

import lgnkm_nb as lk
from lgnkm_nb.training import trainer
from lgnkm_nb.training.design import recipe_for
from lgnkm_nb.training.objective import Draw, Objective
from lgnkm_nb.training.symmetries import NAVIER_STOKES
from lgnkm_nb.training.workers import Workers


@pytest.fixture(scope="module")
def flow():
    return lk.simulate("navier_stokes", shape=40, resolution=40, n_trajectories=6, n_frames=9, progress=False)


def test_a_symmetry_teaches_what_the_data_does_not_show(small, tmp_path):
    rightwards = lk.simulate("burgers", n_trajectories=20, n_frames=8, shape=24, dt=0.2, progress=False)
    rightwards = rightwards.copy(data=(rightwards + 1).values)  # all positive, and so unlike its mirror image
    leftwards = rightwards.copy(data=-np.roll(rightwards.values[..., ::-1], 1, -1))
    options = dict(epochs=25, validation=0, progress=False)
    mirrored = dict(options, symmetries=[lk.Symmetry(flip="x", sign=-1)], checkpoint=tmp_path / "run.safetensors")
    plain, taught = (small(generator="laplacian").fit(rightwards, **chosen) for chosen in (options, mirrored))
    assert taught.error(leftwards) < 0.5 * plain.error(leftwards)
    assert small(generator="laplacian").fit(rightwards, **mirrored).error(leftwards) == taught.error(leftwards)
    with pytest.raises(ValueError, match="symmetries was"):
        small(generator="laplacian").fit(rightwards, **mirrored | {"symmetries": []})


@pytest.mark.parametrize("n_out", [1, 3])  # with warps and without
def test_mixed_precision_learns_as_single_precision_does(small, flow, n_out):
    small = partial(small, n_out=n_out)
    options = dict(epochs=4, validation=0, progress=False, symmetries=NAVIER_STOKES)
    single, mixed = (small(mixed_precision=choice).fit(flow, **options).error(flow) for choice in (False, True))
    assert single != mixed and mixed == pytest.approx(single, rel=0.05)
    assert mixed < small(learning_rate=0).fit(flow, **options).error(flow)


def test_mixed_precision_ends_in_the_precision_of_a_forecast(small, flow, monkeypatch):
    seen, loss_of = [], Objective.__call__

    def watched(objective, *arguments, **options):
        seen.append(objective.recipe.mixed)
        return loss_of(objective, *arguments, **options)

    monkeypatch.setattr(Objective, "__call__", watched)
    small(mixed_precision=True, batch_size=1000).fit(flow, epochs=10, progress=False)
    assert seen == [True] * 9 + [False]


def test_a_sublattice_has_the_values_of_the_whole_grid(small, flow):
    network = small(modes=5).fit(flow, epochs=1, progress=False).network
    t, points = torch.tensor([[0.0, 1.5]]), (slice(1, None, 2), slice(2, None, 3))
    state = network.encode(torch.tensor(flow.values[:2, :3, ..., None], device=network.scaling.spread.device))
    some = network.decode(state, network.generator(state.coefficients, t), t, points)
    torch.testing.assert_close(some, network.advance(state, t)[:, :, *points])


@pytest.mark.parametrize("n_frames", [1, 2, 7])
def test_decoding_in_pieces_changes_nothing(fitted, burgers, monkeypatch, n_frames):
    t = [0.1, 0.5, 3.0]
    whole = fitted.predict(burgers, t)
    monkeypatch.setattr("lgnkm_nb.model.network._LATENT_VALUES", n_frames * 24 * fitted.settings.rank)
    np.testing.assert_allclose(fitted.predict(burgers, t), whole, atol=1e-6)


@pytest.mark.parametrize("kind", ["paper", "short", "looking ahead"])
def test_a_step_reads_no_value_from_its_device(small, flow, kind, monkeypatch):
    """Tensors on the meta device have no values, so reading one, or mixing in a tensor from the CPU, would raise."""
    paper = kind == "paper"
    model = lk.LGNKM.paper(3, 3, rank=6, modes=4) if paper else small(n_out=2, look_ahead=kind == "looking ahead")
    model.fit(flow, epochs=1, progress=False)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it does not know that device
    device, plan = torch.device("meta"), model.network.generator.plan()
    recipe = recipe_for(model.settings, model.grid, model.network, torch.device("cpu"))
    objective = Objective(model.network.to(device), recipe, np.ones((40, 40, 1), bool), Workers(device))
    draw = Draw(start=0, leads=[1, 3], points=() if paper else (slice(1, None, 2),) * 2, shift=2)
    for norms in plan, (500.0, 500.0, 0.0):  # by series, then by squaring
        objective(torch.empty(2, 6, 40, 40, 1, device=device), draw, 0.5, norms).backward()
    if ahead := model.network.look_ahead:
        objective.stepping_loss(ahead, torch.empty(2, 6, 40, 40, 1, device=device), 1, 0.5).backward()
    assert all(weights.grad.is_meta for weights in model.network.parameters())


def test_losses_that_are_read_late_give_the_same_run(small, burgers, fitted, monkeypatch):
    monkeypatch.setitem(trainer.CHECK_INTERVALS, "cpu", trainer.CHECK_INTERVALS["cuda"])
    late = small().fit(burgers, epochs=3, progress=False)
    np.testing.assert_allclose(late.learning_curve.training_loss, fitted.learning_curve.training_loss, rtol=1e-3)
    with pytest.warns(UserWarning, match="diverged"):
        assert small(learning_rate=300).fit(burgers, epochs=12, progress=False).error(burgers) < 0.5


def test_rank_256_trains(small, burgers):
    start, trained = (
        small(rank=256, learning_rate=rate).fit(burgers, epochs=epochs, validation=0, progress=False)
        for rate, epochs in ((0, 1), (0.01, 15))
    )
    assert trained.error(burgers) < 0.8 * start.error(burgers)


def test_the_pretrained_turbulent_model_forecasts_fresh_flows():
    model = lk.pretrained("navier_stokes-1e-5")
    fields = lk.simulate("navier_stokes", viscosity=1e-5, n_trajectories=6, n_frames=20, seed=77, progress=False)
    assert model.provenance["test_error"] <= 0.14 and model.error(fields) < 0.16
    far = model.predict(fields[:, :10], np.arange(12, 60, 4))
    assert np.square(far).mean(["x", "y"]).max() < 2 * np.square(fields).mean(["x", "y"]).max()
    assert np.square(model.rollout(fields[:1, :10], 200)).mean() < 100
    with pytest.raises(ValueError, match="navier_stokes-1e-4-paper"):
        lk.pretrained("../model")


def test_two_halves_of_a_batch_learn_as_the_whole_does(flow):
    def curve(threads):
        torch.set_num_threads(threads)
        model = lk.LGNKM.paper(3, 3, rank=6, modes=4, batch_size=5)  # the last batch has one window
        return model.fit(flow, epochs=3, validation=0, device="cpu", progress=False).learning_curve.training_loss

    before = torch.get_num_threads()
    try:
        whole, halved, again = curve(1), curve(2), curve(2)
    finally:
        torch.set_num_threads(before)
    np.testing.assert_allclose(halved, whole, rtol=1e-5)
    assert halved.equals(again)
