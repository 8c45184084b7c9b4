PYTHON ?= python3
READY := .venv/.installed
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lab kernel docs bench studies export

demo: $(READY)
	.venv/bin/python -m lgnkm_nb.viz.demo

# Two test processes with a thread each are faster than one with two.
test: export OMP_NUM_THREADS = 1
test: export LGNKM_QUICK = 1
test: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/python .ci/check_export.py
	.venv/bin/nbdev_test --n_workers 2
	.venv/bin/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lab: $(READY)
	.venv/bin/jupyter lab --notebook-dir nbs nbs/tutorials/01_first_look.ipynb

kernel: $(READY)
	.venv/bin/python -m ipykernel install --user --name lgnkm_nb

# Without Quarto, nbdev would try to install it as root. Its cache would keep pages that are gone.
docs: export QUARTO_PYTHON = $(CURDIR)/.venv/bin/python
docs: $(READY)
	@command -v quarto >/dev/null || { echo "Install Quarto first: https://quarto.org" >&2; exit 1; }
	rm -rf _proc
	.venv/bin/nbdev_docs

# The peers go in a folder of their own, without the logging services that they would bring.
PEERS := neuraloperator==2.0.0 tensorly==0.10.0 tensorly-torch==0.5.0 opt-einsum==3.4.0 pydmd==2025.8.1
bench: $(READY)
	.venv/bin/python -m pip install --quiet --no-deps --upgrade --target build/peers $(PEERS)
	.venv/bin/python benchmarks/paper_speed.py
	.venv/bin/python benchmarks/calls.py
	.venv/bin/python benchmarks/simulate.py
	PYTHONPATH=build/peers .venv/bin/python benchmarks/accuracy.py

# glibc would hand memory back after each step and fetch it again, which costs an eighth of the time.
studies: export GLIBC_TUNABLES = glibc.malloc.trim_threshold=4000000000:glibc.malloc.mmap_threshold=33554432
studies: SCALE = cpu
studies: $(READY)
	.venv/bin/python -m lgnkm_nb.reproduction.command --scale $(SCALE) $(STUDIES)

# Run this after editing a notebook.
export: $(READY)
	.venv/bin/nbdev_clean
	.venv/bin/ruff format .
	.venv/bin/nbdev_export

$(READY): requirements.lock
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: pass PYTHON=")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement requirements.lock
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
