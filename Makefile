PYTHON ?= python3
BUDGET ?= quick
BIN := .venv/bin
READY := .venv/.ready
TARGETS := $(basename $(notdir $(wildcard conf/published/*.yaml)))
OPTIONS = budget=$(BUDGET) $(if $(LAUNCHER),hydra/launcher=$(LAUNCHER)) $(ARGS)

.PHONY: help install run test test-slow check bench compare-sdrl compare-sampler compare-aligner compare-posterior ablate docs report all $(TARGETS)

help:
	@echo "make run       train the RGM sampler on MNIST"
	@echo "make test      run the quick tests (ARGS=--device=cuda runs them on a GPU)"
	@echo "make test-slow run the tests that take long: real data, compilation, and fits at full length"
	@echo "make check     ruff, mypy and import-linter"
	@echo "make docs      build the manual into site/"
	@echo "make bench     time the package beside its peers"
	@echo "make compare-sdrl, compare-sampler, compare-aligner, compare-posterior   our defaults beside peers"
	@echo "make ablate    leave out each optional step in turn, and print what it earns"
	@echo "make install   set up .venv, as every other target does when needed"
	@echo "make report    write outputs/report.html: the recorded results, and yours beside them"
	@echo "make all       every target below, then the report"
	@echo "make TARGET [BUDGET=smoke|quick|paper] [LAUNCHER=joblib|slurm] [ARGS='--plan | overrides']"
	@echo "  $(TARGETS)" | fold -s -w 80

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

install: $(READY)

run: $(READY)
	$(BIN)/python run.py method=rgm dataset=mnist $(OPTIONS)

# One thread a worker. Left alone, numba, which dcor imports, raises torch's thread count too.
PYTEST := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/python -m pytest --quiet --numprocesses 2 --dist worksteal

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.peers
	$(BIN)/python -m scripts.bench $(ARGS)

.venv/.peers: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[peers]'
	touch $@

.venv/.docs: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	touch $@

docs: .venv/.docs
	$(BIN)/mkdocs build --strict

compare-sdrl compare-sampler compare-aligner compare-posterior: compare-%: .venv/.peers
	$(BIN)/python -m scripts.compare.$* $(ARGS)

ablate: .venv/.peers
	$(BIN)/python -m scripts.ablate $(ARGS)

report: $(READY)
	$(BIN)/python run.py report $(ARGS)

all $(TARGETS): $(READY)
	$(BIN)/python run.py reproduce $@ $(OPTIONS)
