"""The package as users install it, away from the checkout, on a node that has only the core libraries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTRAS = "holoviews bokeh panel matplotlib ot joblib sklearn h5netcdf cftime zarr ipywidgets IPython nbdev fastcore"
SCRIPT = f"""
import os, sys, warnings
filters = list(warnings.filters)
sys.modules.update(dict.fromkeys({EXTRAS.split()}))
import lgnkm_nb as lk
assert lk.__file__.startswith(os.environ["PYTHONPATH"]) and "torch" not in sys.modules
fields = lk.simulate("advection_diffusion", diffusivity=0.03, n_trajectories=6, shape=16)
lk.LGNKM(2, 2).fit(fields, epochs=1).save("model.safetensors")
assert warnings.filters == filters
print(round(float(lk.load("model.safetensors").coefficients().diffusivity[0]), 4))
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_package_trains(route, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "nbs", "_docs", "_proc", "build", "*.egg-info"))
    if route == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", cwd=source)  # through the source distribution
        (package,) = source.glob("dist/*.whl")
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
            run("git", *command.split(), cwd=source)
        package = f"git+{source.as_uri()}"
    site = str(tmp_path / "site")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "-t", site, package)
    assert run(sys.executable, "-c", SCRIPT, cwd=tmp_path, env=os.environ | {"PYTHONPATH": site}).strip() == "0.03"
