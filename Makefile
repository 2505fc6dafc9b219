PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test
BIN := $(VENV)/bin
FOLDERS := schema analytics warehouse cli

.PHONY: demo test lint types generated

demo: $(VENV)/.installed
	$(BIN)/arrayhouse demo

test: $(VENV)/.installed-$(EXTRAS)
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.installed-lint types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=build/types $(BIN)/mypy -p arrayhouse

generated: $(VENV)/.installed
	$(BIN)/python docs/make_reference.py

# mypy needs the folders laid out as they install.
types:
	mkdir -p build/types/arrayhouse
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/types/arrayhouse/$$folder; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
