PYTHON ?= python3
BIN := .venv/bin
EXTRAS ?= dask,dev
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder
DEPENDENCIES := sed -n '/^requires-python/p;/^dependencies/,/^]/p' pyproject.toml

.PHONY: install study publish test test-slow check lowest lowest-if-changed

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else \
		"This needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[$(EXTRAS)]"
	touch $@

study: install
	$(BIN)/compound-study run

# `make publish-07` keeps one notebook with its results. The overview draws on the others' tables.
publish: $(addprefix publish-,$(shell seq -w 1 20) 00)

publish-%: install
	$(BIN)/python -m benchmarks.publish $*

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A quick test with the oldest version of each dependency that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv .venv-lowest
	$(DEPENDENCIES) | sed -n 's/^ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' >.venv-lowest/pins
	.venv-lowest/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -c .venv-lowest/pins -e . pytest hypothesis
	.venv-lowest/bin/python -m pytest tests/test_released.py tests/cli/test_machine.py tests/compounds/test_own_data.py tests/tagging/test_token_files.py
	$(DEPENDENCIES) >.ci/lowest-passed

lowest-if-changed:
	$(DEPENDENCIES) | cmp -s - .ci/lowest-passed || $(MAKE) lowest
