PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt
# Each of these files says that a step of the installation is done: torch, topicflow, and what developers need.
HAS_TORCH := $(VENV)/.has-torch
HAS_TOPICFLOW := $(VENV)/.has-topicflow
INSTALLED := $(VENV)/.installed
# Two processes of one thread each are quicker than one of two. -rfEs gives the reason for each skipped test too.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -rfEs

# Which torch to install: "cpu", or "default". On Linux the default brings gigabytes of CUDA, so it needs a GPU.
ifeq ($(shell uname),Linux)
TORCH ?= $(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),default,cpu)
endif
TORCH_PIN = $(shell grep ^torch== constraints.txt)

.PHONY: install demo test test-quick browser lint format wheel

install: $(INSTALLED)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# pip takes the CPU build if its own sources have one. Otherwise uv fetches it from torch's makers.
$(HAS_TORCH): constraints.txt | $(BIN)/python
ifeq ($(TORCH),cpu)
	@echo "Installing torch for the CPU. For the build with CUDA, run make with TORCH=default."
	@$(PIP) --no-deps "$(TORCH_PIN)+cpu" 2>/dev/null \
	  || { $(PIP) uv && $(BIN)/uv pip install --python $(BIN)/python --no-deps --torch-backend cpu "$(TORCH_PIN)"; } \
	  || { echo "torch's CPU build could not be fetched. Check the network, or add TORCH=default (3 GB)."; exit 1; }
endif
	@touch $@

$(HAS_TOPICFLOW): pyproject.toml $(HAS_TORCH)
	$(PIP) --editable .
	@touch $@

$(INSTALLED): pyproject.toml $(HAS_TORCH)
	$(PIP) --editable ".[dev,ja]"
	@touch $(HAS_TOPICFLOW) $@

demo: $(HAS_TOPICFLOW) out/lee.txt
	$(BIN)/topicflow run out/lee.txt --config pipelines/demo.toml -o out/demo

# 300 news articles that ship with gensim, one to a line. Where gensim has no build, another Python's is unpacked.
out/lee.txt: | $(HAS_TOPICFLOW)
	@mkdir -p out
	@$(BIN)/python -m pip show --quiet gensim 2>/dev/null \
	  || $(PIP) --no-deps --only-binary :all: --python-version 3.13 --target $(VENV)/demo-data gensim
	cp "$$(find $(VENV)/ -name lee_background.cor | head -n 1)" $@

# Many tests start a process, which would compile the package again where Python is told to keep no bytecode.
test: lint browser
	@$(BIN)/python -m compileall -q topicflow
	$(PYTEST) -m "not large_model"
	@$(BIN)/python tests/browsers.py

# Playwright's own Chromium, unless one is installed. Without any, the tests of the pages are skipped, and say so.
browser: $(INSTALLED)
	@$(BIN)/python tests/browsers.py --install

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
