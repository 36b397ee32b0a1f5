PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-oldest lint bench

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[local,dev]'
	touch $@

# A few short cases of each benchmark, sized for a 500M model on two cores.
demo: $(INSTALLED)
	$(BIN)/pytest -n auto --eval-model=local --eval-max-tokens=60 --eval-examples=5 \
		--eval-arg=source=sample --eval-arg=seed=1 \
		--eval-arg=content_type=words --eval-arg=target_length=60 \
		--eval-arg=subtasks=page_ocr,caption --eval-arg=languages=en --eval-arg=examples_per_subtask=1 \
		--eval-arg=max_examples=3 --eval-arg=use_think=false --eval-arg=size=1 \
		--eval-gate='verbatim-copy.reward >= 0.6' --junitxml=eval-runs/demo.xml

test: $(INSTALLED)
	$(BIN)/pytest -n auto

.venv-oldest/installed: pyproject.toml constraints-oldest.txt
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet --constraint constraints-oldest.txt --editable '.[local,dev]'
	touch $@

test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -n auto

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
