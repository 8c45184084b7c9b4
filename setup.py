"""Build the package from settings.ini, which nbdev reads too."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

extras = {
    key.removesuffix("_requirements"): value.split() for key, value in settings.items() if key.endswith("_requirements")
}
# Only one tutorial needs transformers, so "all" leaves it out.
extras["all"] = [item for name, items in extras.items() if name != "language" for item in items]

setup(
    name=settings["lib_name"],
    version=settings["version"],
    description=settings["description"],
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    keywords=settings["keywords"].split(),
    author=settings["author"],
    license=settings["license"],
    python_requires=f">={settings['min_python']}",
    packages=find_packages(include=["lgnkm_nb*"]),
    package_data={"lgnkm_nb.pretrained_models": ["*.safetensors"]},
    install_requires=settings["requirements"].split(),
    extras_require=extras,
    entry_points={"nbdev": ["lgnkm_nb=lgnkm_nb._modidx:d"]},
)
