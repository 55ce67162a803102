PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint format servers bench

run: $(VENV)/.run
	@$(BIN)/mm $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mm needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q mm_tui
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run

# The language servers and toolchains that the tests use, besides the bundled ty. Needs Debian 12, micromamba and npm.
servers:
	scripts/install-language-servers.sh .servers
	scripts/install-test-tools.sh .servers
	scripts/install-client-tools.sh .servers

bench: export PATH := $(CURDIR)/.servers/bin:$(PATH)
bench: $(VENV)/.dev
	$(BIN)/python -m compileall -q mm_tui
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.screens
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.lsp.growth
