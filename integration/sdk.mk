# The part of bundlegen.mk that is particular to Intel's SDK.

ifeq ($(wildcard $(SGX_SDK)/bin/x64/sgx_sign),)
$(error SGX_SDK=$(SGX_SDK) has no bin/x64/sgx_sign; unset it to build on the simulator)
endif

# Gives the flags and libraries for MITIGATION-CVE-2020-0551.
-include $(SGX_SDK)/buildenv.mk
SGX_TRUSTED_LIBRARY_PATH ?= $(SGX_SDK)/lib64

ifeq ($(SGX_MODE),SIM)
PLATFORM := sdk-simulation
bundlegen_suffix := _sim
bundlegen_app_ldflags := -L$(SGX_SDK)/lib64 -lsgx_urts_sim \
    -Wl,--disable-new-dtags,-rpath,$(abspath $(SGX_SDK))/lib64
else ifeq ($(SGX_MODE),HW)
PLATFORM := sdk-hardware
bundlegen_app_ldflags := -L$(SGX_SDK)/lib64 -lsgx_urts
else
$(error SGX_MODE must be SIM or HW)
endif

bundlegen_include := $(SGX_SDK)/include
bundlegen_edl_flags := --edger8r $(SGX_SDK)/bin/x64/sgx_edger8r

bundlegen_trusted_cflags := -nostdinc -isystem $(bundlegen_include)/tlibc -fvisibility=hidden \
    -fpie -ffunction-sections -fdata-sections -fstack-protector-strong $(MITIGATION_CFLAGS)
bundlegen_enclave_flags_cxx := -nostdinc++ -I$(bundlegen_include)/libcxx
bundlegen_enclave_ldflags := $(MITIGATION_LDFLAGS) -nostdlib -L$(SGX_TRUSTED_LIBRARY_PATH) \
    -Wl,--whole-archive,-lsgx_trts$(bundlegen_suffix),--no-whole-archive \
    -Wl,--start-group,-lsgx_tstdc,-lsgx_tcxx,-lsgx_tcrypto,-lsgx_tservice$(bundlegen_suffix) \
    -Wl,--end-group,-Bstatic,-Bsymbolic,--no-undefined,-pie,-eenclave_entry,--export-dynamic \
    -Wl,--defsym,__ImageBase=0,--gc-sections,-z,relro,-z,now,-z,noexecstack \
    -Wl,--version-script=$(bundlegen_root)/integration/sdk-enclave.lds

bundlegen_key := $(or $(SIGNING_KEY),$(BUILD)/test-key.pem)

# 1: the enclave, 2: its configuration, 3: the output. sgx_sign says much even when all is well.
bundlegen_sign = said=$$($(SGX_SDK)/bin/x64/sgx_sign sign -key $(bundlegen_key) \
    -enclave $1 -config $2 -out $3 2>&1) || { echo "$$said" >&2; exit 1; }

$(BUILD)/test-key.pem:
	$(call bundlegen_say,KEY) openssl genrsa -3 -out $@ 3072
