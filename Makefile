PYTHON ?= python3
BIN := .venv/bin
# Any torch will do. This is the release that the tests are known to pass with.
TORCH ?= torch==2.13.0
# On all cores, which pip does not use. A sandbox cannot write bytecode, and torch holds files for other Pythons.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/(tests?|githubkit_schemas|mypy)/' .venv/lib || true

.PHONY: demo test test-gpu lint bench audit

demo: .venv/server
	$(BIN)/python scripts/demo.py

test: .venv/dev
	scripts/install-test-programs.sh
	$(BIN)/python -m compileall -q trimton app store worker migrations  # the tests start hundreds of processes
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m "not gpu" --durations 15

# Uses this Python's own torch and Triton, which must see the GPU.
test-gpu:
	$(PYTHON) -m pytest -m gpu

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks.reduction $(ARGS)

audit: .venv/dev
	$(BIN)/python -m benchmarks.audit $(ARGS)

.venv/server: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile "$(TORCH)" numpy einops pytest --editable ".[server]"
	$(COMPILE)
	touch $@

.venv/dev: .venv/server
	$(BIN)/pip install --quiet --no-compile --editable ".[server,dev]"
	$(COMPILE)
	touch $@
