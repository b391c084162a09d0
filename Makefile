PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# atheris has no build for Python 3.15, so the readers' fuzzer has its own environment.
FUZZ_PYTHON ?= python3.14
FUZZ_VENV ?= build/fuzz-venv

.PHONY: demo test lint translations fuzz-readers

demo: $(VENV)/installed
	$(BIN)/poolhouse demo $(ARGS)

test: $(VENV)/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint --check templates
	POOLHOUSE_HOME=$(VENV)/lint-home $(BIN)/mypy
	$(BIN)/lint-imports

translations: $(VENV)/installed
	$(BIN)/python -m poolhouse.i18n

fuzz-readers: $(FUZZ_VENV)/installed
	$(FUZZ_VENV)/bin/python -m benchmarks.fuzz_readers $(ARGS)

$(FUZZ_VENV)/installed: requirements.txt
	$(FUZZ_PYTHON) -m venv $(FUZZ_VENV)
	$(FUZZ_VENV)/bin/python -m pip install --quiet --requirement requirements.txt atheris
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# installed-test, installed-lint, installed-reference: the project with one of its extras.
$(VENV)/installed-%: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
