PYTHON ?= python3
BIN := .venv/bin
GPU_PARTS ?= tensors training
GPU_FIGURES ?= runs/gpu.txt
INSTALLED := .venv/.installed

# The install compiles nothing, so without a cache every test process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint pytest docs results leaderboard gpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/uavradio demo

test: install
	$(MAKE) --jobs 2 --no-print-directory lint pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

docs: install
	$(BIN)/mkdocs build
	@echo "The manual is at build/site/index.html"

# TABLES names those of docs/results/tables.toml to measure. By default all are.
results: install
	$(BIN)/python -m uavradio_cli.results $(TABLES)

leaderboard: install
	$(BIN)/uavradio leaderboard docs/entries/*.json --overwrite --markdown build/standings.md --plot docs/images/standings.png
	cat docs/entries/preface.txt build/standings.md > docs/standings.md

# A machine with a GPU has its own torch, and may have no network. So this installs only the package,
# beside the checkout. After `make install` it uses .venv.
gpu: GPU_PYTHON := PYTHONPATH=$(CURDIR):$(CURDIR)/build/gpu:$$PYTHONPATH $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu:
	$(GPU_PYTHON) -m pip install --quiet --no-deps --no-build-isolation --upgrade --target build/gpu .
	$(GPU_PYTHON) -m uavradio_cli bench --device cuda --parts $(GPU_PARTS) --out $(GPU_FIGURES) --overwrite
	$(GPU_PYTHON) -m pytest -m cuda $(shell grep -rl mark.cuda tests --include='test_*.py')
