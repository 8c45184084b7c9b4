PYTHON ?= python3
READY := .venv/.installed
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lab export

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
	.venv/bin/pytest -q -n 2 --dist worksteal

lab: $(READY)
	.venv/bin/jupyter lab --notebook-dir nbs nbs/tutorials/01_first_look.ipynb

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
