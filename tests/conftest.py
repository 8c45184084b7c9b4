import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

import lgnkm_nb as lk

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Building the site takes about as long as all the other tests, so it starts first."""
    items.sort(key=lambda item: item.path.name != "test_site.py")


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample files, which are other people's and stay out of the project."""
    if not os.environ.get("LGNKM_SAMPLES"):
        pytest.skip("set LGNKM_SAMPLES to the folder of sample files")
    return Path(os.environ["LGNKM_SAMPLES"])


@pytest.fixture(scope="session")
def burgers():
    """Small nonlinear fields, on which training has something to learn."""
    return lk.simulate("burgers", n_trajectories=12, n_frames=9, shape=24, max_wavenumber=3, dt=0.2, progress=False)


@pytest.fixture(scope="session")
def small():
    """Makes a model that fits in a moment."""
    return partial(lk.LGNKM, n_in=3, n_out=3, rank=6, width=8, depth=1, hidden=8)


@pytest.fixture(scope="session")
def fitted(small, burgers):
    return small().fit(burgers, epochs=3, progress=False)
