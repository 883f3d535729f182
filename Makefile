# Needs only make and the Python of .python-version. Name yours with `make PYTHON=/path/to/python ...`.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/.installed

# numba misses a change to a kernel in another file, so each state of the sources has its own cache.
SOURCES := $(shell find hemaclone -name '*.py' | sort | xargs cat | cksum | tr ' ' -)
export NUMBA_CACHE_DIR := $(CURDIR)/build/numba/$(SOURCES)

# The committed outputs come from the published cohorts, so only a run on those can be compared.
NBVAL = $(shell $(BIN)/python -c "from hemaclone.datasets import COHORTS, available; \
	print('--nbval' if all(map(available, COHORTS)) else '--nbval-lax')")
TESTS ?= tests hemaclone dashboards/pages notebooks

.PHONY: help serve test lint benchmark notebooks docs install

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-10s %s\n", $$1, $$2}'

serve: $(INSTALLED) ## Open the dashboards
	$(BIN)/hemaclone serve $(ARGS)

# loadfile keeps the cells of a notebook in order on one worker.
test: $(INSTALLED) ## Run the tests, the docstring examples and the notebooks
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(NBVAL) --nbval-current-env $(ARGS) $(TESTS)

lint: $(INSTALLED) ## Check style and types
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

benchmark: $(INSTALLED) ## Time every function, dashboard, notebook and report, then the peers
	$(BIN)/python benchmarks/suite.py $(ARGS)

notebooks: $(INSTALLED) ## Renew the notebooks' outputs from the published cohorts
	$(BIN)/hemaclone fetch
	$(BIN)/python -m nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.kernel_manager_class=hemaclone.launcher.execute.ThisPython \
		--ExecutePreprocessor.record_timing=False \
		--CoalesceStreamsPreprocessor.enabled=True \
		--ClearMetadataPreprocessor.enabled=True \
		$(addprefix --ClearMetadataPreprocessor.preserve_cell_metadata_mask=,tags jupyter) \
		$(addprefix --ClearMetadataPreprocessor.preserve_nb_metadata_mask=,kernelspec language_info) \
		$(or $(NOTEBOOKS),notebooks/*.ipynb)

docs: $(INSTALLED) ## Renew the API reference from the docstrings
	$(BIN)/python docs/make_api.py

install: $(INSTALLED) ## Create or update .venv, as the other targets do when they need to

# An environment made by uv has no pip, hence ensurepip.
$(INSTALLED): pyproject.toml .python-version
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 14))" || \
		{ echo "hemaclone needs Python 3.14. Name it, as in: make PYTHON=/path/to/python"; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --disable-pip-version-check --editable ".[test,lint]"
	touch $@
