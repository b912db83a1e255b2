PYTHON ?= python3
BIN := .venv/bin
MINUTES ?= 2
EPISODES ?= 10
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
# One more than the cores, up to four, because some tests mostly wait.
TEST_PROCESSES ?= $(shell $(PYTHON) -c "import os; print(min(4, os.cpu_count() + 1))")

NATIVE := src/retrorig/emulator/fast src/retrorig/agents/fused/native

.PHONY: demo test test-gpu test-oldest lint install pins reference

demo: install
	$(BIN)/retrorig train --states level4 --minutes $(MINUTES) --out $(RUN) $(TRAIN_FLAGS)
	@echo "Random play:"
	@$(BIN)/retrorig eval $(RUN) --epsilon 1 --episodes $(EPISODES)
	@echo "One action, repeated:"
	@$(BIN)/retrorig eval constant --states level4 --episodes 2 $(CONSTANT_FLAGS)
	@echo "The trained agent:"
	@$(BIN)/retrorig eval $(RUN) --episodes $(EPISODES)
	@echo "The results are in $(RUN)"

# A thread that spins while it waits would take a core from the other tests.
test: export OMP_WAIT_POLICY = passive
# Most tests expect the CPU's presets, and its exact repeats.
test: export CUDA_VISIBLE_DEVICES =
test: install
	@$(BIN)/python -m compileall -q src  # Once, even where Python keeps no bytecode, not in each worker.
	$(BIN)/pytest -q --numprocesses $(TEST_PROCESSES) --dist loadgroup

test-gpu: install
	$(BIN)/pytest -q -m gpu

# The suite on the lowest version of each direct dependency that pyproject.toml allows.
test-oldest: install
	$(BIN)/uv venv --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --all-extras -r pyproject.toml --editable .
	$(MAKE) -o install test BIN=.venv-oldest/bin

# Deno formats, lints and type-checks the page, by deno.json.
lint: export DENO_NO_UPDATE_CHECK = 1
lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deno fmt --quiet --check
	$(BIN)/deno lint --quiet
	$(BIN)/deno check --quiet src/retrorig/ui/page

reference: install
	$(BIN)/python docs/make_reference.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(wildcard $(NATIVE:=/*.[ch]) $(NATIVE:=/*.txt))
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins what .venv holds, less whatever belongs to one platform's build of PyTorch.
pins:
	$(BIN)/pip freeze --exclude-editable | grep -Ev '^(nvidia|cuda|triton)' | sed 's/+.*//' > constraints.txt
