# make reproduce [MODEL=local] [PRESET=quick]    every figure and table, and the report
#                [ONLY="gpt-* People"]           with only these of your models
# make test | lint | lab | notebooks
# make setup [EXTRAS="local inspect"]            the environment alone

PYTHON ?= python3
BIN := .venv/bin
comma := ,
WANTED := base $(subst $(comma), ,$(EXTRAS)) $(if $(filter local local:%,$(MODEL)),local)
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: reproduce setup test lint lab notebooks

reproduce: setup
	$(BIN)/vpt reproduce $(foreach model,$(MODEL),--model '$(model)') $(if $(PRESET),--preset '$(PRESET)') \
	    $(foreach glob,$(value ONLY),--only='$(subst ','\'',$(glob))')

setup: $(addprefix .venv/.has-,$(WANTED))

# Three workers of one thread keep two cores busy as tests wait. Reordering would leave the longest tests until last.
# Without bytecode files, each kernel and command that a test starts would compile its imports again.
test: setup .venv/.has-dev
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	    $(BIN)/pytest --nbval --numprocesses 3 --dist loadscope --no-loadscope-reorder

lint: setup .venv/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: setup
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) --notebook-dir=. notebooks/09_explorer.ipynb

# Refreshes the committed outputs, which `make test` compares against.
notebooks: setup
	$(BIN)/python scripts/refresh_notebooks.py

.venv/.has-base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "vpt needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/.has-%: .venv/.has-base
	@grep -q '^$* = \[' pyproject.toml || { echo "Unknown extra '$*'. Choose from: local train inspect dev."; exit 1; }
	$(PIP) --editable '.[$*]'
	@touch $@
