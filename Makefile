PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: setup demo test test-editors test-install lint format verify-isa generate bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ptx-lsp needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[cuda,dev]'
	touch $@

demo: setup
	$(BIN)/python -m scripts.demo

test: setup
	$(BIN)/pytest -q -n auto

test-editors: setup
	scripts/test-editors

# Builds a wheel, and installs it and the git URL outside the checkout.
test-install: setup
	scripts/test-install

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# Every form of the ISA table, and its near misses, against the real ptxas.
verify-isa: setup
	$(BIN)/python -m scripts.verify_isa

bench: setup
	$(BIN)/python -m scripts.bench
