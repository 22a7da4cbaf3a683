# Cargo builds the host, and the enclave as an archive. These rules link and sign that archive, with
# the flags that bundlegen's make fragment uses on each platform.

bundlegen_root := $(abspath ../..)
BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
SGX_MODE ?= SIM
export BUNDLEGEN ?= $(or $(wildcard $(bundlegen_root)/.venv/bin/bundlegen),bundlegen)
export CARGO_TARGET_DIR ?= $(abspath $(BUILD))/cargo
export SGX_SDK

.PHONY: all run lint
.NOTPARALLEL:

all: $(BUILD)/host $(BUILD)/scores.signed.so

include $(bundlegen_root)/integration/$(if $(SGX_SDK),sdk,simulator).mk

run: all
	@$(BUILD)/host $(BUILD)/scores.signed.so

lint:
	cargo fmt --all --check
	cargo clippy --quiet --release --workspace -- --deny warnings

# Cargo knows what has changed, so it is always asked.
$(BUILD)/host: $(bundlegen_library) always
	cargo rustc --quiet --release --package host -- $(addprefix -Clink-arg=,$(bundlegen_app_ldflags))
	cp $(CARGO_TARGET_DIR)/release/host $@

$(BUILD)/scores.signed.so: $(BUILD)/settings $(bundlegen_key) always
	cargo build --quiet --release --package enclave
	$(CC) $(CFLAGS) -I$(bundlegen_include) $(bundlegen_trusted_cflags) $(bundlegen_trusted_sources) \
	    -Wl,--undefined=g_ecall_table $(CARGO_TARGET_DIR)/release/libenclave.a \
	    $(bundlegen_enclave_ldflags) -o $(BUILD)/scores.so
	$(call bundlegen_sign,$(BUILD)/scores.so,$(bundlegen_root)/integration/default.config.xml,$@)

$(BUILD)/settings:
	mkdir -p $(@D) && touch $@

always:
