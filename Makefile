PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# What `make demo` scores; try DEMO_MODEL=local:SmolLM2-360M-Instruct.
DEMO_MODEL ?= local

.PHONY: demo test lint bench

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[local,dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/pytest -n auto --eval-model=$(DEMO_MODEL) --eval-examples=3 --eval-max-tokens=200 \
		--eval-arg=source=sample --eval-arg=seed=1 \
		--eval-gate='verbatim-copy.levenshtein_similarity >= 0.5' --junitxml=eval-runs/demo.xml

test: $(INSTALLED)
	$(BIN)/pytest -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv-vf-eval/installed:
	$(PYTHON) -m venv .venv-vf-eval
	.venv-vf-eval/bin/pip install --quiet verifiers==0.1.8.post2
	touch $@

bench: $(INSTALLED) .venv-vf-eval/installed
	$(BIN)/python bench/measure.py --vf-eval .venv-vf-eval/bin/vf-eval $(PARTS)
