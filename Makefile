PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test kernel-tests lint bench quality chaos installs broker

demo: .venv/installed
	$(BIN)/streamcredal demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The kernels index their arrays unchecked, so they are also run as plain Python, and with checks.
kernel-tests: .venv/installed-dev
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest --numprocesses 2 -m kernel
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 tests/classifiers tests/counts tests/kernels

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-bench .venv/moa/installed
	$(BIN)/python -m benchmarks $(PARTS)

chaos: .venv/installed-dev
	STREAMCREDAL_CHAOS_KILLS=$${STREAMCREDAL_CHAOS_KILLS:-200} STREAMCREDAL_REQUIRE_TOOLS=1 \
		$(BIN)/pytest -s tests/service/kafka/test_chaos.py

installs: .venv/installed-dev
	$(BIN)/python scripts/check_installs.py $(PYTHONS)

broker:
	$(PYTHON) scripts/kafka_broker.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

quality: .venv/installed-bench
	TABLES="$(TABLES)" $(BIN)/python -m benchmarks $(or $(PARTS),calibrated next_tests quality)

# capymoa pins an older pandas than river allows, so it gets an environment of its own.
.venv/moa/installed: constraints.txt
	$(PYTHON) -m venv .venv/moa
	.venv/moa/bin/pip install --quiet capymoa==0.15.1
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
