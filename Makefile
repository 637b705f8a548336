# Needs Python 3.10 or later and a C++20 compiler. Everything else goes into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/dev
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

CPP_FILES = $(shell git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.h' '*.c')
CONFIGURE = cmake -S . -G Ninja -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING \
	$(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

.PHONY: demo test build lint format test-cpp test-python clean

demo: $(VENV)/.pip
	$(BIN)/pip install --quiet .
	$(BIN)/liftwood demo

test: lint test-cpp test-python

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	touch $@

$(VENV)/.dev: $(VENV)/.pip pyproject.toml
	$(BIN)/pip install --quiet --group dev
	touch $@

# Builds the module into python/liftwood, so that PYTHONPATH=python runs the checkout.
build: $(VENV)/.dev
	$(CONFIGURE) -B $(BUILD) -DLIFTWOOD_PYTHON=ON -DLIFTWOOD_TESTS=ON
	cmake --build $(BUILD)

test-cpp: build
	$(BUILD)/tests/cpp/liftwood_tests --gtest_brief=1

test-python: build
	PYTHONPATH=$(abspath python) $(BIN)/pytest -q

lint: build
	$(BIN)/ruff format --check -q .
	$(BIN)/ruff check -q .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

format: $(VENV)/.dev
	$(BIN)/ruff format -q .
	$(BIN)/ruff check -q --fix .
	$(BIN)/clang-format -i $(CPP_FILES)

clean:
	rm -rf build python/liftwood/_core.*
