# The part of bundlegen.mk that is particular to the simulator.

ifneq ($(SGX_MODE),SIM)
$(error SGX_MODE=$(SGX_MODE) needs Intel's SDK: set SGX_SDK)
endif

PLATFORM := simulator

bundlegen_sim := $(bundlegen_root)/runtime/sim
bundlegen_include := $(bundlegen_sim)/include
bundlegen_edl_flags := --bridges builtin
bundlegen_library := $(BUILD)/libbundlegen_sim.so
bundlegen_app_ldflags = -L$(BUILD) -lbundlegen_sim -Wl,-rpath,'$$ORIGIN'

bundlegen_trusted_sources := $(wildcard $(bundlegen_sim)/enclave/*.c)
bundlegen_trusted_cflags := -I$(bundlegen_include)/tlibc -fPIC
# A sanitizer's own symbols come from the application.
bundlegen_enclave_ldflags = -shared -static-libstdc++ -lm \
    -Wl,--version-script=$(bundlegen_sim)/enclave.lds \
    $(if $(filter -fsanitize=%,$(CFLAGS) $(LDFLAGS)),,-Xlinker --no-undefined)

# 1: the enclave, 2: its configuration, 3: the output.
bundlegen_sign = $(OBJCOPY) --add-section .enclave_config=$2 $1 $3

$(bundlegen_library): $(wildcard $(bundlegen_sim)/host/*.[ch] $(bundlegen_sim)/*.h) $(BUILD)/settings
	$(call bundlegen_say,CC) $(CC) $(CFLAGS) $(LDFLAGS) -I$(bundlegen_include) -fPIC -shared \
	    $(filter %.c,$^) -lpthread -ldl -o $@
