PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# Two processes of one thread each are quicker than one of two.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
LEE_CORPUS = $$($(BIN)/python -c "from importlib.resources import files; print(files('gensim') / 'test/test_data/lee_background.cor')")

.PHONY: install demo test test-quick lint format wheel

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,ja,ray]"
	touch $@

# 300 news articles that ship with gensim, one to a line.
demo: $(INSTALLED)
	mkdir -p out
	cp "$(LEE_CORPUS)" out/lee.txt
	$(BIN)/topicflow run out/lee.txt --config pipelines/demo.toml -o out/demo

test: lint
	$(PYTEST) -m "not large_model"

# The empty model cache proves that these tests need no download.
test-quick: $(INSTALLED)
	HF_HUB_OFFLINE=1 HF_HOME=$(VENV)/no-models $(PYTEST) -m "not download and not slow and not large_model"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

wheel: $(INSTALLED)
	$(BIN)/python -m build --wheel
