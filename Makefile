# Needs Python 3.10 or later, a C++20 compiler and, for the C++ tests, GoogleTest (Debian: libgtest-dev).
# Everything else goes into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/dev
BIN := $(abspath $(VENV))/bin
CPP_TESTS := $(BUILD)/tests/cpp/liftwood_tests
export PATH := $(BIN):$(PATH)

CPP_FILES = $(shell find . \( -name '.?*' -o -name build \) -prune -o -type f \
	\( -name '*.[ch]pp' -o -name '*.[ch]' \) -print)
CONFIGURE = cmake -S . -G Ninja -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING \
	$(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

.PHONY: demo test build lint tidy format test-cpp test-python clean

demo: $(VENV)/.pip
	$(BIN)/pip install --quiet .
	$(BIN)/liftwood demo

test: lint tidy test-cpp test-python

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
	@if [ -e $(CPP_TESTS) ]; then $(CPP_TESTS) --gtest_brief=1; \
	else echo "SKIPPED the C++ tests: GoogleTest is not installed (Debian: libgtest-dev)."; fi

test-python: build
	PYTHONPATH=$(abspath python) $(BIN)/pytest -q

lint: build
	$(BIN)/ruff format --check -q .
	$(BIN)/ruff check -q .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

tidy: build
	$(BIN)/python scripts/tidy.py $(BUILD)

format: $(VENV)/.dev
	$(BIN)/ruff format -q .
	$(BIN)/ruff check -q --fix .
	$(BIN)/clang-format -i $(CPP_FILES)

clean:
	rm -rf build python/liftwood/_core.*
