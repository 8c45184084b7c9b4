"""Fail unless the package is exactly what the notebooks export, and the notebooks hold no outputs."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def modules(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("lgnkm_nb/**/*.py")}


def exported() -> dict[Path, bytes]:
    """An export into an empty package, since an export in place would leave orphans behind."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / "nbs", copy / "nbs", symlinks=True)
        (copy / "lgnkm_nb").mkdir()
        for name in ("settings.ini", "lgnkm_nb/__init__.py"):
            shutil.copy(ROOT / name, copy / name)
        subprocess.run([Path(sys.executable).with_name("nbdev_export")], cwd=copy, check=True)
        return modules(copy)


wanted, found = exported(), modules(ROOT)
faults = [f"{path} is out of step" for path in sorted(wanted | found) if wanted.get(path) != found.get(path)]
for notebook in ROOT.glob("nbs/**/*.ipynb"):
    if ".ipynb_checkpoints" not in notebook.parts:
        if any(cell.get("outputs") for cell in json.loads(notebook.read_bytes())["cells"]):
            faults.append(f"{notebook.relative_to(ROOT)} has outputs")
sys.exit("\n".join([*faults, "Run `make export`, and delete modules that have no notebook."]) if faults else 0)
