PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt $(PIP_FLAGS)

.PHONY: demo test lint docs bench peers

demo: $(VENV)/.product
	@$(BIN)/judgeflow demo
	@echo "First put judgeflow on your path: . $(BIN)/activate"

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --dist loadgroup $(ARGS)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check . .ci/installs
	$(BIN)/ruff format --check . .ci/installs
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.product
	$(BIN)/python tests/support/reference.py

bench: $(VENV)/.bench $(if $(ONLY),,.peers)
	for benchmark in $(or $(ONLY),$(wildcard benchmarks/[!_]*.py)); do PYTHONPATH=tests $(BIN)/python $$benchmark || exit; done

peers: .peers

# promptfoo needs Node 22 or later.
.peers:
	$(PYTHON) -m venv $@/venv
	$@/venv/bin/pip install --quiet inspect-ai==0.3.298 inspect-scout==0.7.1
	micromamba create --quiet --yes --prefix $(CURDIR)/$@/node --channel conda-forge 'nodejs>=22,<25'
	PATH=$(CURDIR)/$@/node/bin:$$PATH npm install --silent --prefix $@ promptfoo@0.126.0

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "judgeflow needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing judgeflow into $(VENV). This takes a minute or two."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the $* extra into $(VENV)."
	@$(INSTALL) --editable '.[$*]'
	@touch $@
