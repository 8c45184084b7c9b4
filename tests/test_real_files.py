"""The main job, on files that other people wrote."""

import numpy as np
import pytest

import lgnkm_nb as lk


def test_burgers_ensemble_is_forecast_at_a_tenth_of_persistence(samples):
    fields = lk.open_fields(samples / "burgers_ensemble.pt")
    model = lk.LGNKM(n_in=2, n_out=10).fit(fields[:700], epochs=1, progress=False)
    assert model.error(fields[700:], persistence=True) == pytest.approx(0.30, abs=0.01)
    assert model.error(fields[700:]) < 0.03


@pytest.mark.parametrize(
    ("name", "law"), [("burgers.mat", lambda k: -0.1 * k**2), ("kdv.mat", lambda k: 0.0025j * k**3)]
)
def test_one_trajectory_holds_the_equations_linear_part(samples, name, law):
    fields = lk.open_fields(samples / name)
    spectrum = lk.LGNKM().fit(fields, epochs=1, progress=False).spectrum().sel(wavevector=[1, 2, 3])
    true = law(spectrum.kx) - 1j * spectrum.kx * float(fields.mean())  # the mean carries the waves along
    np.testing.assert_array_less(abs(spectrum.eigenvalue / true - 1).min("branch"), 0.02)
