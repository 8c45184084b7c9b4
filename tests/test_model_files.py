"""Saving and loading, of whole files and of damaged ones."""

import resource
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import xarray as xr

import lgnkm_nb as lk

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(fitted, tmp_path):
    fitted.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_model_comes_back_whole(fitted, burgers, path):
    loaded = lk.load(path)
    assert loaded.settings == fitted.settings and loaded.spectrum().identical(fitted.spectrum())
    assert loaded.predict(burgers, [0.1, 9]).identical(fitted.predict(burgers, [0.1, 9]))
    assert loaded.learning_curve.identical(fitted.learning_curve) and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["1", "1-paper", "2", "2-paper", "3", "4"])
def test_files_of_every_version_open(name):
    model, known = lk.load(STORED / f"version-{name}.safetensors"), np.load(STORED / f"version-{name}.npz")
    history = xr.DataArray(known["history"], {"time": known["time"], "x": known["x"]}, ("time", "x"))
    np.testing.assert_allclose(model.predict(history, known["t"]), known["forecast"], atol=1e-5)
    np.testing.assert_array_equal(model.spectrum().eigenvalue, known["eigenvalue"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:100],
        lambda content: content[:-7],
        lambda content: content[:-300] + bytes([content[-300] ^ 1]) + content[-299:],
        lambda content: content.replace(b'n_in\\": 3', b'n_in\\": 2'),
        lambda content: safetensors.torch.save({"other": torch.ones(2)}),
        lambda content: b"PK\x03\x04" + content,
    ],
)
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{path.name} is truncated, corrupt or not"):
        lk.load(path)


def test_a_later_version_asks_for_an_upgrade(path):
    path.write_bytes(path.read_bytes().replace(b'"version":"4"', b'"version":"9"'))
    with pytest.raises(ValueError, match="version 9.*Upgrade"):
        lk.load(path)


def test_loading_runs_no_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save({"P": Touches()}, tmp_path / "objects.pt")
    with pytest.raises(ValueError, match="never loaded"):
        lk.load(tmp_path / "objects.pt")
    assert not (tmp_path / "touched").exists()


def test_a_full_disk_leaves_the_last_file_whole(fitted, path):
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))  # writes past this fail halfway
    try:
        with pytest.raises(OSError):
            fitted.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
