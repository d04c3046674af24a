PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-cluster test-faults lint benchmark validate harnesses pins reference constraints

setup: .venv/installed
	$(BIN)/itemlake setup

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/itemlake demo

# Exports are checked against this project's JSON schemas. Its code needs a later Python, and is not run.
.venv/every-eval-ever: .venv/installed
	$(BIN)/pip install --quiet --no-deps --ignore-requires-python --upgrade --target $@ every-eval-ever==0.3.0

test: setup .venv/every-eval-ever
	$(BIN)/pytest

test-faults: setup
	$(BIN)/pytest tests/faults

test-cluster: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[cluster]"
	$(BIN)/itemlake setup --s3
	$(BIN)/pytest tests/cluster

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/uv pip install --python $(BIN)/python --constraint constraints.txt --editable ".[benchmark]"
	$(BIN)/python -m tests.benchmarks

validate: .venv/installed
	$(BIN)/python -m tests.validation

harnesses: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/harnesses
	$(BIN)/uv pip install --quiet --python .venv/harnesses/bin/python inspect-ai lm-eval
	$(BIN)/python -m tests.harnesses .venv/harnesses/bin

pins: .venv/installed
	$(BIN)/python -m tests.promises.pins

reference: .venv/installed
	$(BIN)/python -m itemlake.tables > docs/tables.md

constraints:
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --extra dev --extra benchmark --extra cluster pyproject.toml -o constraints.txt
