PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Neighbouring tests stay on one worker and share their fixtures, and no worker idles at the end.
SPREAD := -n auto --dist worksteal

# Without bytecode, every process that the tests start compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-oldest lint bench

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[local,dev,framework]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python scripts/demo.py

test: $(INSTALLED)
	$(BIN)/pytest $(SPREAD) -m 'not slow'

test-slow: $(INSTALLED)
	$(BIN)/pytest $(SPREAD) -m slow

.venv-oldest/installed: pyproject.toml constraints-oldest.txt
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet --no-compile --constraint constraints-oldest.txt --editable '.[local,dev]'
	touch $@

test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest $(SPREAD) -m 'not slow'

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(MYPY_FLAGS)
	$(BIN)/lint-imports

.venv-vf-eval/installed:
	$(PYTHON) -m venv .venv-vf-eval
	.venv-vf-eval/bin/pip install --quiet verifiers==0.1.8.post2
	touch $@

# As users install it, without the plugins that only our tests need.
.venv-bench/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --constraint constraints.txt --editable .
	touch $@

bench: .venv-bench/installed .venv-vf-eval/installed
	.venv-bench/bin/python bench/measure.py --vf-eval .venv-vf-eval/bin/vf-eval $(PARTS)
