PYTHON ?= python3
VENV ?= .venv
CORES ?= all
BIN = $(VENV)/bin

.PHONY: all test lint environment

all: environment
	$(BIN)/snakemake --cores $(CORES) --rerun-incomplete $(ARGS)

test: environment
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: environment
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow benchmarks
	$(BIN)/mypy

environment: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
