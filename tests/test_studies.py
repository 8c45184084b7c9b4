"""The code of the seven studies at a tiny size, and the cache that lets them resume."""

import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import lgnkm_nb as lk
from lgnkm_nb.reproduction import transfer
from lgnkm_nb.reproduction.command import STUDIES, main
from lgnkm_nb.reproduction.designs import flow, preset
from lgnkm_nb.reproduction.fitzhugh_nagumo import linearised
from lgnkm_nb.reproduction.records import RESULTS
from lgnkm_nb.reproduction.scales import SCALES
from lgnkm_nb.systems.fitzhugh_nagumo import FitzHughNagumo
from lgnkm_nb.training.trainer import Trainer

TINY = SCALES["tiny"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def study(name, cache, results):
    main([name, "--scale=tiny", "--workers=1", f"--cache={cache}", f"--results={results}"])
    return pd.read_csv(results / f"{name}.csv")


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_adds_rows_like_the_committed_ones_and_keeps_those(name, cache, tmp_path):
    committed = pd.read_csv(RESULTS / f"{name}.csv")
    committed.to_csv(tmp_path / f"{name}.csv", index=False)
    rows = study(name, cache, tmp_path)
    pd.testing.assert_frame_equal(rows[rows.scale != "tiny"], committed)
    assert rows[rows.scale == "tiny"].notna().any().all()


def test_finished_runs_are_not_repeated(cache, tmp_path, monkeypatch):
    first = study("rank", cache, tmp_path)
    monkeypatch.delattr(Trainer, "step")
    pd.testing.assert_frame_equal(study("rank", cache, tmp_path), first)


def test_an_interrupted_run_is_unfinished_and_resumes_to_the_same_weights(cache, tmp_path, monkeypatch):
    run, step, steps = replace(preset(TINY, flow(TINY, 1e-5)), epochs=4), Trainer.step, []
    whole = run.model(cache)

    def interrupted_once(trainer, *arguments):
        steps.append(step(trainer, *arguments))
        if len(steps) == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Trainer, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="interrupted"):
        run.finish(tmp_path)
    assert not run.path(tmp_path).exists()
    torch.testing.assert_close(run.model(tmp_path).network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    assert len(steps) == 4


def test_the_arms_of_the_transfer_study_differ_in_their_coupling(cache):
    runs = {arm: run for (arm, _, seed), run in transfer.jobs(TINY).items() if seed == 0}
    found = {arm: run.model(cache).network.generator.coupling().detach() for arm, run in runs.items()}
    source = runs["frozen S"].source.model(cache).network.generator.coupling().detach()
    assert [arm for arm, coupling in found.items() if torch.equal(coupling, source)] == ["frozen S"]
    assert float(found["frozen random S"].norm()) == pytest.approx(float(source.norm()))


def test_the_linearised_rates_are_those_of_small_waves_on_the_rest_state():
    medium = FitzHughNagumo(shape=(16,), diffusivity=0.05)
    u = np.roots([-1 / 3, 0, 1 - 1 / medium.b, -medium.a / medium.b]).real.min()
    waves = 1e-2 * np.random.default_rng(0).normal(size=(6, 2, 1)) * np.cos(2 * medium.axes[0].coordinate().values)
    initial = np.array([u, (u + medium.a) / medium.b])[:, None] + waves
    fields = lk.simulate("fitzhugh_nagumo", initial=initial, shape=(16,), diffusivity=0.05, observe=("u", "v"))
    found = lk.linear_spectrum(fields).eigenvalue.sel(wavevector=2).values
    np.testing.assert_allclose(np.sort(found), linearised(medium, u, np.array([4.0]))[0], rtol=0.02)
