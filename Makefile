PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-browser lint results

demo: $(VENV)/installed-base
	$(BIN)/cdarel assess --example ecpe

test: $(VENV)/installed-dev
	$(BIN)/pytest -q

# Needs Chromium: on the PATH, or named by CHROMIUM.
test-browser: $(VENV)/installed-dev
	$(BIN)/pytest -q tests/browser

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites results/, except for the benchmark, which needs its peers.
results: $(VENV)/installed-base
	for script in simulation_grid real_data default_settings other_models local_maxima judge \
		judge_real judge_outside flexible graded_and_levels programmes accusations advice \
		irt_claims many_attributes embibe_recovery; \
	do $(BIN)/python experiments/$$script.py || exit 1; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed-base
