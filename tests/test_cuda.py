"""A GPU gives the CPU's results."""

import numpy as np
import pytest
import torch

import lgnkm_nb as lk

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SIZES = dict(rank=6, modes=4, width=8, depth=2, hidden=8, mixed_precision=False, batch_size=4)
MODELS = {
    "paper": lambda: lk.LGNKM.paper(3, 4, **SIZES),
    "recommended": lambda: lk.LGNKM(3, 4, learning_rate=2e-3, look_ahead=False, **SIZES),
    "looking ahead": lambda: lk.LGNKM(3, 4, learning_rate=1e-3, look_ahead=True, **SIZES),
    "short": lambda: lk.LGNKM(3, 1, learning_rate=2e-3, **SIZES),
}


@pytest.fixture(scope="module")
def flow():
    return lk.simulate("navier_stokes", shape=40, resolution=40, n_trajectories=12, n_frames=9, progress=False)


@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_learns_as_a_cpu_does(name, flow):
    on_gpu, on_cpu = (MODELS[name]().fit(flow, epochs=4, device=where, progress=False) for where in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.learning_curve.training_loss, on_cpu.learning_curve.training_loss, rtol=5e-3)


def test_a_saved_model_forecasts_alike_on_both(fitted, burgers, tmp_path):
    fitted.save(tmp_path / "model.safetensors")
    on_cpu = lk.load(tmp_path / "model.safetensors", device="cpu")
    assert fitted.network.generator.P.is_cuda
    np.testing.assert_allclose(on_cpu.predict(burgers, [0.3, 900]), fitted.predict(burgers, [0.3, 900]), atol=1e-4)
    np.testing.assert_allclose(on_cpu.rollout(burgers, [0.3, 9]), fitted.rollout(burgers, [0.3, 9]), atol=1e-4)
