import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample files, which are other people's and stay out of the project."""
    if not os.environ.get("LGNKM_SAMPLES"):
        pytest.skip("set LGNKM_SAMPLES to the folder of sample files")
    return Path(os.environ["LGNKM_SAMPLES"])
