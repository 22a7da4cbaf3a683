# One flow table, built five ways. `make run ARGS=RULES` runs them all; VARIANT picks one.
VARIANTS = native ordinary $(if $(SGX_SDK),intels) bundled rewritten

ifndef VARIANT
all run clean:
	@for variant in $(VARIANTS); do $(MAKE) --no-print-directory VARIANT=$$variant $@ || exit; done
else ifeq ($(VARIANT),native)
NATIVE = $(or $(BUILD),build)/native
all: $(NATIVE)/app
run: all
	@$(NATIVE)/app $(ARGS)
clean:
	rm -f $(NATIVE)/app
$(NATIVE)/app: workload.c switch.c table.c $(wildcard *.h)
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -DIN_PLACE -DVARIANT='"native"' $(filter %.c,$^) -o $@
else
override BUILD := $(or $(BUILD),build)/$(VARIANT)
APP = app
APP_SOURCES = workload.c $($(VARIANT)_host)
APP_CFLAGS = -DVARIANT='"$(VARIANT)"' $($(VARIANT)_host_flags)
ENCLAVES = table
table_SOURCES = table.c $($(VARIANT)_enclave)
table_EDL = $(or $($(VARIANT)_edl),table.edl)

ordinary_host = switch.c

intels_host = switch.c
intels_host_flags = -DINTELS
intels_edl = $(BUILD)/table.edl
ifeq ($(VARIANT),intels)
APP_LDLIBS = -Wl,--whole-archive $(SGX_SDK)/lib64/libsgx_uswitchless.a -Wl,--no-whole-archive
ENCLAVE_LDLIBS = -Wl,--whole-archive $(SGX_SDK)/lib64/libsgx_tswitchless.a -Wl,--no-whole-archive
endif

bundled_host = bundled/switch.c
bundled_edl = bundled/table.edl

# The switch moves into the enclave, behind one marked ecall for each operation.
rewritten_host = bundled/switch.c
rewritten_enclave = switch.c rewritten/enclave.c
rewritten_edl = rewritten/table.edl
ENCLAVE_CFLAGS = -DIN_PLACE

CPPFLAGS = -I.
include ../../integration/bundlegen.mk

# The straight port, with Intel's switchless calls.
$(BUILD)/table.edl: table.edl
	@mkdir -p $(@D)
	@sed -E '/ecall_(open|classify)/!s/\);$$/) transition_using_threads;/' $< | \
	    sed 's/include "flow.h"/& from "sgx_tswitchless.edl" import *; from "sgx_tstdc.edl" import *;/' >$@
endif
