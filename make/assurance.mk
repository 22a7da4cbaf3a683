# The long versions of tests that `make test` runs briefly.

FUZZ_SECONDS ?= 600

.PHONY: mutants fuzz fuzz-compiler soak

mutants: dev ## switch each check of the runtime and of `suggest` off, and see a test fail
	@make/need-packages $(BUILD_PACKAGES) $(CLANG_PACKAGES)
	ALL_MUTANTS=1 $(BIN)/pytest -qs tests/hostile tests/suggest -k mutant

fuzz: dev ## fuzz each of the enclave's entry points for FUZZ_SECONDS
	@make/need-packages $(BUILD_PACKAGES) $(CLANG_PACKAGES)
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/pytest -q -rP -n auto tests/hostile/test_fuzzing.py::test_fuzzing

fuzz-compiler: dev ## fuzz the parser and the checker for FUZZ_SECONDS
	$(BIN)/pip install --quiet --disable-pip-version-check atheris
	mkdir -p build/corpus
	$(BIN)/python tests/compiler/fuzz_compiler.py -max_total_time=$(FUZZ_SECONDS) -max_len=3000 \
	    -artifact_prefix=build/ build/corpus tests/edl-rules

soak: dev ## make 100 million calls, cycle 1,000 enclaves, and inject faults
	@make/need-packages $(BUILD_PACKAGES)
	SOAK_CALLS=100000000 SOAK_CYCLES=1000 $(BIN)/pytest -q -rP tests/soak/test_soak.py
