PYTHON_VERSION := 3.15
PYTHON ?= $(if $(shell python$(PYTHON_VERSION) -V 2>/dev/null),python$(PYTHON_VERSION),python3)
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

# The stamp names the version, so a .venv that an older Python made is built again.
$(VENV)/.python-$(PYTHON_VERSION):
	$(if $(shell $(PYTHON) -c 'import sys; sys.version_info >= (3, 15) and print(1)' 2>/dev/null),,\
	  $(error mm needs Python $(PYTHON_VERSION) or newer; name one with make PYTHON=/path/to/python))
	@echo "Installing mm into $(VENV). This takes a minute, the first time only."
	$(PYTHON) -m venv --clear $(VENV)
	@touch $@

$(VENV)/.run: pyproject.toml constraints.txt $(VENV)/.python-$(PYTHON_VERSION)
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q mm_tui
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt $(VENV)/.python-$(PYTHON_VERSION)
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run

# The language servers and tools that the tests use, besides the bundled ty. CONTRIBUTING.md says what this needs.
servers:
	scripts/install-language-servers.sh .servers
	scripts/install-test-tools.sh .servers
	scripts/install-client-tools.sh .servers

bench: export PATH := $(CURDIR)/.servers/bin:$(PATH)
bench: $(VENV)/.dev
	$(BIN)/python -m compileall -q mm_tui
	$(BIN)/python -m benchmarks.waits
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.screens
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.lsp.growth
