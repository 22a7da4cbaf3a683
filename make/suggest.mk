PROGRAMS ?= 2000

.PHONY: random-programs

random-programs: dev ## run PROGRAMS random programs before and after suggest --fix
	@make/need-packages $(BUILD_PACKAGES) $(CLANG_PACKAGES)
	PYTHONPATH=tests:tests/suggest $(BIN)/python -m random_programs --programs $(PROGRAMS)
