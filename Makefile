PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench install

demo: .venv/base
	$(BIN)/whykt demo

# The tests start dozens of interpreters, which should share compiled bytecode.
test: install
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadgroup

bench: install
	$(BIN)/python tests/benchmarks/everything.py $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

install: .venv/installed

# whykt alone, with no extra and no development tool.
.venv/base: .venv/torch pyproject.toml
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed: .venv/torch pyproject.toml
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch .venv/base $@

# torch goes first and alone, so that pip takes a CPU build where it is offered one.
.venv/torch:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet torch==2.13.0
	touch $@
