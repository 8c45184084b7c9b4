"""Kills, divergence and several processes."""

import json
import signal
import socket
import subprocess
import sys

import fit_script
import numpy as np
import pytest
import torch

import lgnkm_nb as lk
from lgnkm_nb.training import checkpoints, storage
from lgnkm_nb.training.objective import Objective

EPOCHS = 6


def launch(folder, *launcher, **options):
    command = [sys.executable, *launcher, fit_script.__file__, json.dumps(options)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)


def assert_same(a, b, tolerance=0.0):
    torch.testing.assert_close(
        a.network.state_dict(), b.network.state_dict(), rtol=0, atol=tolerance, check_device=False
    )
    np.testing.assert_allclose(a.learning_curve.training_loss, b.learning_curve.training_loss, rtol=tolerance)


@pytest.fixture(scope="module")
def uninterrupted():
    return fit_script.fit(epochs=EPOCHS)


def test_killed_twice_and_resumed_equals_uninterrupted(uninterrupted, tmp_path):
    path = tmp_path / "run.safetensors"
    calls = [dict(epochs=EPOCHS, checkpoint=str(path))]
    for stop in (["step", 6, "SIGKILL"], ["fsync", 6, "SIGKILL"]):  # between writes, then in the middle of one
        assert launch(tmp_path, calls=calls, stop=stop, save_every_step=True).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 2 and 0 < lk.load(path).learning_curve.sizes["epoch"] < EPOCHS
    resumed = fit_script.fit(**calls[0])
    assert_same(resumed, uninterrupted)
    assert resumed.spectrum().identical(uninterrupted.spectrum()) and list(tmp_path.iterdir()) == [path]
    assert_same(fit_script.fit(**calls[0]), uninterrupted)  # a finished run is not trained again


def test_sigterm_saves_at_once_and_says_where(uninterrupted, tmp_path):
    result = launch(tmp_path, calls=[dict(epochs=EPOCHS)], stop=["step", 8, "SIGTERM"])
    (path,) = tmp_path.iterdir()
    assert result.returncode == -signal.SIGTERM and str(path) in result.stderr
    assert lk.load(path).fitted.run["progress"]["step"] == 8
    assert_same(fit_script.fit(epochs=EPOCHS, checkpoint=path), uninterrupted)


def test_a_long_fit_saves_itself(uninterrupted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit_script.fit(epochs=1)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(checkpoints, "AUTOSAVE_SECONDS", 0)
    fit_script.fit(epochs=EPOCHS)
    (path,) = tmp_path.iterdir()
    assert str(path) in capsys.readouterr().err
    assert_same(lk.load(path), uninterrupted)


def test_an_interrupted_model_resumes_from_its_checkpoint(small, burgers, fitted, tmp_path):
    model, options = small(), dict(epochs=3, checkpoint=tmp_path / "run.safetensors", progress=False)
    with pytest.warns(UserWarning, match="interrupted"):
        model.fit(burgers, callback=lambda curve: signal.raise_signal(signal.SIGINT), **options)
    assert_same(model.fit(burgers, **options), fitted)


def test_another_runs_checkpoint_is_refused_and_kept(small, burgers, fitted, tmp_path):
    path, plain = tmp_path / "run.safetensors", tmp_path / "plain.safetensors"
    small().fit(burgers, epochs=1, checkpoint=path, progress=False)
    fitted.save(plain)
    before = path.read_bytes(), plain.read_bytes()
    for model, fields, options, cause in [
        (small(), burgers * 2, {}, "data was"),
        (small(rank=7), burgers, {}, "rank was 6"),
        (small(), burgers, {"seed": 1}, "seed was 0"),
        (lk.load(plain), burgers, {}, "starting weights"),
        (small(), burgers, {"checkpoint": plain}, "not a checkpoint"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(fields, **{"epochs": 1, "checkpoint": path, **options})
    assert (path.read_bytes(), plain.read_bytes()) == before


def test_training_outlives_a_disk_that_fills(uninterrupted, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "run.safetensors"
    with pytest.warns(UserWarning, match="No space left"):
        model = fit_script.fit(
            epochs=EPOCHS, checkpoint=path, callback=lambda _: monkeypatch.setattr(storage.os, "fsync", fail)
        )
    assert_same(model, uninterrupted)
    assert not lk.load(path).learning_curve.finished


@pytest.mark.parametrize("validation", [0, 0.1])
def test_a_huge_learning_rate_never_returns_a_diverged_model(small, burgers, validation):
    with pytest.warns(UserWarning, match="diverged"):
        model = small(learning_rate=300).fit(burgers, epochs=12, validation=validation, progress=False)
    assert model.error(burgers) < 0.5


def test_a_loss_that_stays_infinite_stops_with_the_reason(small, burgers, monkeypatch):
    original, model = Objective.__call__, small()
    monkeypatch.setattr(Objective, "__call__", lambda *given, **named: original(*given, **named) * np.inf)
    with pytest.raises(FloatingPointError, match="diverged.*not finite"):
        model.fit(burgers, epochs=1, progress=False)
    assert "not fitted" in repr(model)


def test_two_processes_train_as_one(uninterrupted, burgers, tmp_path, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    calls = [dict(epochs=EPOCHS, checkpoint="run.safetensors"), dict(minutes=0.03)]
    result = launch(tmp_path, *torchrun, calls=calls)
    assert result.returncode == 0, result.stderr
    by_epochs, by_minutes = (
        [lk.load(tmp_path / f"model-{call}-{rank}.safetensors") for rank in (0, 1)] for call in (0, 1)
    )
    assert_same(*by_epochs)
    assert_same(*by_minutes)
    assert_same(by_epochs[0], lk.load(tmp_path / "run.safetensors"))
    # The last bias adds a constant that the network takes out again, so only rounding moves it.
    by_epochs[0].network.encoder.project.bias.data[-1] = uninterrupted.network.encoder.project.bias.data[-1]
    np.testing.assert_allclose(by_epochs[0].predict(burgers), by_epochs[1].predict(burgers), atol=1e-6)
    assert_same(by_epochs[0], uninterrupted, tolerance=1e-3)
