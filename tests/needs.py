"""Tests that need more than Python skip where it is missing, except in CI."""

import os
import shutil
from importlib.util import find_spec

import pytest


def require(*, modules=(), programs=()):
    missing = [name for name in modules if not find_spec(name)] + [name for name in programs if not shutil.which(name)]
    if missing and os.environ.get("LGNKM_REQUIRE_ALL"):
        pytest.fail(f"LGNKM_REQUIRE_ALL is set, but these are missing: {', '.join(missing)}")
    if missing:
        pytest.skip(f"install {', '.join(missing)}; .ci/run shows how", allow_module_level=True)
