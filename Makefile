# Each target does its own set-up: a virtual environment in .venv, and Debian's packages where it
# has the right to install them. With SGX_SDK set, tests, demo and benchmarks also use Intel's SDK,
# in simulation mode unless SGX_MODE=HW.

PYTHON ?= python3
PYTEST_FLAGS ?= -n auto --dist loadfile

BIN := $(CURDIR)/.venv/bin
TOOLS := $(CURDIR)/build/tools
export PATH := $(BIN):$(PATH):$(TOOLS)/bin:$(TOOLS)-rust/bin

BUILD_PACKAGES := binutils g++ gcc libc6-dev openssl
CLANG_PACKAGES := clang-19 libclang-19-dev libclang-cpp19-dev libclang-rt-19-dev llvm-19-dev
TEST_PACKAGES := $(BUILD_PACKAGES) $(CLANG_PACKAGES) chromium cmake git ninja-build patch spin
LINT_PACKAGES := $(BUILD_PACKAGES) $(CLANG_PACKAGES) clang-format-19 clang-tidy-19 git

C_SOURCES = $(wildcard $(shell git ls-files '*.c' '*.h' '*.cpp' ':!tests/edl-rules'))
SIM_FLAGS := -Iruntime/sim/include
RUNTIME_FLAGS := -Iruntime -Iruntime/include $(SIM_FLAGS)
SHARED_UNITS = $(wildcard runtime/marshal/*.c runtime/transport/*.c)
HOST_UNITS = $(SHARED_UNITS) $(wildcard runtime/port/host_*.c runtime/host/*.c runtime/host/*/*.c \
                                        runtime/sim/host/*.c runtime/trace/*.c runtime/watch/*.c)
ENCLAVE_UNITS = $(SHARED_UNITS) $(wildcard runtime/port/enclave_*.c runtime/enclave/*.c \
    runtime/enclave/*/*.c runtime/sim/enclave/*.c)
# The analyser's default of 225,000 states for each function takes minutes.
TIDY_DEPTH := $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=50000)
TIDY_EACH = printf '%s\n' $1 | xargs -P "$$(nproc)" -I{} clang-tidy-19 --quiet $(TIDY_DEPTH) {}
# The analyser would spend minutes in LLVM's own headers.
PASS_CHECKS := '-clang-analyzer-*,clang-diagnostic-*'

.PHONY: help test lint lint-python lint-c demo bench clean package dev nvim rust
.NOTPARALLEL:

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 10

test: dev nvim rust ## run the tests
	@make/need-packages $(TEST_PACKAGES)
	MAKEFLAGS= $(BIN)/pytest $(PYTEST_FLAGS)

lint: lint-python lint-c ## check style, types and layers

lint-python: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-c:
	@make/need-packages $(LINT_PACKAGES)
	@echo clang-format-19 --dry-run; clang-format-19 --dry-run --Werror $(C_SOURCES)
	clang-19 -fsyntax-only -Wthread-safety -Werror $(RUNTIME_FLAGS) -DBUNDLEGEN_IN_ENCLAVE=0 $(HOST_UNITS)
	clang-tidy-19 --quiet --header-filter=frontend/clang/ --checks=$(PASS_CHECKS) \
	    bundlegen/suggest/frontend/clang/main.cpp -- -std=c++17 -Wall -isystem /usr/lib/llvm-19/include & \
	$(call TIDY_EACH,$(HOST_UNITS)) -- $(RUNTIME_FLAGS) -DBUNDLEGEN_IN_ENCLAVE=0 && \
	$(call TIDY_EACH,$(ENCLAVE_UNITS)) -- $(RUNTIME_FLAGS) -Iruntime/sim/include/tlibc \
	    -DBUNDLEGEN_IN_ENCLAVE=1; \
	runtime=$$?; wait $$! && exit $$runtime

demo: package ## build and run an example, and print its speed-up
	@make/need-packages $(BUILD_PACKAGES)
	@$(MAKE) --no-print-directory -C examples/demo run BUNDLEGEN=$(BIN)/bundlegen

bench: dev ## run the benchmarks
	@make/need-packages $(BUILD_PACKAGES) $(CLANG_PACKAGES)
	$(BIN)/python benchmarks/run.py $(BENCH_FLAGS)

clean: ## remove what the targets built, except .venv
	rm -rf build dist examples/*/build

# Set-up, also for the targets in make/*.mk.

package: .venv/has-package
dev: .venv/has-dev

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || make/need-packages python3 python3-venv
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/has-package

# Debian 12's Neovim is too old for the editor's test, which is skipped without one.
nvim:
	@if ! command -v nvim >/dev/null && command -v micromamba >/dev/null; then \
	    micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge nvim; \
	fi

# So is its Rust, for the bindings.
rust:
	@if ! command -v cargo >/dev/null && command -v micromamba >/dev/null; then \
	    micromamba create --quiet --yes --prefix $(TOOLS)-rust --channel conda-forge rust; \
	fi

include $(wildcard make/*.mk)
