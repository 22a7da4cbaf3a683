# Builds an application and its enclaves: on Intel's SDK if SGX_SDK is set, else on the simulator.
#
#     APP = app
#     APP_SOURCES = app.c
#     ENCLAVES = store
#     store_SOURCES = store.c        # also store_EDL (store.edl), store_CONFIG, store_EDLFLAGS
#     include $(shell bundlegen --make-fragment)
#
# `make` writes $(BUILD)/app and $(BUILD)/store.signed.so; `make run` passes $(ARGS). The
# application's sources get ENCLAVE_DIR, that folder as a string. The manual has the rest.

ifeq ($(filter grouped-target,$(.FEATURES)),)
$(error bundlegen.mk needs GNU make 4.3 or later)
endif
ifeq ($(and $(APP),$(APP_SOURCES),$(ENCLAVES)),)
$(error Set APP, APP_SOURCES and ENCLAVES before including bundlegen.mk)
endif

bundlegen_root := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)

BUNDLEGEN ?= $(or $(wildcard $(bundlegen_root)/.venv/bin/bundlegen),bundlegen)
BUILD ?= build
CFLAGS ?= -O2 -g -Wall -Wextra
CXXFLAGS ?= $(CFLAGS)
OBJCOPY ?= objcopy
SGX_MODE ?= SIM

bundlegen_quote = '$(subst ','\'',$1)'
bundlegen_linker = $(if $(filter-out %.c,$1),$(CXX) $(CXXFLAGS),$(CC) $(CFLAGS)) $(LDFLAGS)
bundlegen_say = $(if $(V),,@printf '  %-8s %s\n' $1 $(call bundlegen_quote,$@);) mkdir -p $(@D);

all: # the default goal, so it stands before every other rule

# Each platform sets PLATFORM and the bundlegen_ variables that the rules below use.
include $(bundlegen_root)/integration/$(if $(SGX_SDK),sdk,simulator).mk

bundlegen_generated := $(BUILD)/generated
bundlegen_edl = $(or $($1_EDL),$1.edl)
bundlegen_stem = $(bundlegen_generated)/$(basename $(notdir $(call bundlegen_edl,$1)))
bundlegen_config = $(or $($1_CONFIG),$(wildcard $1.config.xml),\
                        $(bundlegen_root)/integration/default.config.xml)
bundlegen_includes = -I$(bundlegen_generated) -I$(bundlegen_include) \
    $(addprefix -I,$(sort $(foreach e,$(ENCLAVES),$(dir $(call bundlegen_edl,$e)))))
bundlegen_app_flags = $(bundlegen_includes) $(APP_CFLAGS) \
    -DENCLAVE_DIR=$(call bundlegen_quote,"$(abspath $(BUILD))")
bundlegen_enclave_flags = $(bundlegen_includes) $(bundlegen_trusted_cflags) $(ENCLAVE_CFLAGS)

# Everything depends on this file, which changes when a setting does.
bundlegen_settings := $(BUILD)/settings
bundlegen_now := $(strip $(foreach v,BUNDLEGEN CC CXX CPPFLAGS CFLAGS CXXFLAGS LDFLAGS EDLFLAGS \
    SGX_MODE SIGNING_KEY APP_SOURCES APP_LDLIBS ENCLAVE_LDLIBS bundlegen_app_flags \
    bundlegen_enclave_flags \
    $(foreach e,$(ENCLAVES),$e_EDL $e_EDLFLAGS $e_SOURCES $e_CONFIG),$v=$($v)))

.PHONY: all run clean bundlegen_always
.DELETE_ON_ERROR:

all: $(BUILD)/$(APP) $(ENCLAVES:%=$(BUILD)/%.signed.so)

run: all
	@$(BUILD)/$(APP) $(ARGS)

# Removes only what these rules write, since BUILD may name any folder.
clean:
	rm -rf $(addprefix $(BUILD)/,objects generated settings $(APP) libbundlegen_sim.so \
	    $(ENCLAVES:=.so) $(ENCLAVES:=.signed.so))

ifneq ($(bundlegen_now),$(strip $(file <$(bundlegen_settings))))
$(bundlegen_settings): bundlegen_always
endif
$(bundlegen_settings):
	@mkdir -p $(@D); printf '%s\n' $(call bundlegen_quote,$(bundlegen_now)) >$@

# 1: the link unit, 2: sources.
bundlegen_objects = $(patsubst %,$(BUILD)/objects/$1/%.o,\
                      $(subst ../,__/,$(patsubst $(bundlegen_root)/%,bundlegen/%,$2)))

# 1: the link unit, 2: a source, 3: the variable that holds its flags, 4: headers to make first.
define bundlegen_compile
$(call bundlegen_objects,$1,$2): $2 $(bundlegen_settings) | $4
	$$(call bundlegen_say,CC) $(if $(filter %.c,$2),$$(CC) $$(CFLAGS),$$(CXX) $$(CXXFLAGS)) \
	    $$(CPPFLAGS) $$($3) $(if $(filter %.c,$2),,$$($3_cxx)) -MMD -MP -c $$< -o $$@
-include $(patsubst %.o,%.d,$(call bundlegen_objects,$1,$2))
endef

# After an upgrade everything is generated again, since two versions cannot be mixed.
bundlegen_own := $(wildcard $(addprefix $(bundlegen_root)/,templates/* runtime/*/*.h))

# 1: the enclave, 2: the path of its generated files up to _t or _u, 3: all of its sources.
define bundlegen_enclave
$2_t.c $2_t.h $2_u.c $2_u.h &: $(call bundlegen_edl,$1) $(bundlegen_settings) $(bundlegen_own)
	$$(call bundlegen_say,EDL) $$(BUNDLEGEN) generate $$< --depfile $2.d \
	    --trusted-dir $$(@D) --untrusted-dir $$(@D) --search-path $$(<D):$(bundlegen_include) \
	    $(bundlegen_edl_flags) $$(EDLFLAGS) $$($1_EDLFLAGS)
	@touch $2_t.c $2_t.h $2_u.c $2_u.h
-include $2.d

$$(foreach s,$3,$$(eval $$(call bundlegen_compile,$1.so,$$s,bundlegen_enclave_flags,$2_t.h)))

$(BUILD)/$1.so: $(call bundlegen_objects,$1.so,$3)
	$$(call bundlegen_say,LINK) $$(call bundlegen_linker,$3) $$^ $$(ENCLAVE_LDLIBS) \
	    $$(bundlegen_enclave_ldflags) -o $$@

$(BUILD)/$1.signed.so: $(BUILD)/$1.so $(call bundlegen_config,$1) $(bundlegen_key)
	$$(call bundlegen_say,SIGN) $$(call bundlegen_sign,$$<,$$(word 2,$$^),$$@)
endef

$(foreach e,$(ENCLAVES),$(eval $(call bundlegen_enclave,$e,$(call bundlegen_stem,$e),\
    $($e_SOURCES) $(call bundlegen_stem,$e)_t.c $(bundlegen_trusted_sources))))

bundlegen_stems := $(foreach e,$(ENCLAVES),$(call bundlegen_stem,$e))
bundlegen_app_sources := $(APP_SOURCES) $(bundlegen_stems:=_u.c)

$(foreach s,$(bundlegen_app_sources),\
    $(eval $(call bundlegen_compile,app,$s,bundlegen_app_flags,$(bundlegen_stems:=_u.h))))

$(BUILD)/$(APP): $(call bundlegen_objects,app,$(bundlegen_app_sources)) | $(bundlegen_library)
	$(call bundlegen_say,LINK) $(call bundlegen_linker,$(APP_SOURCES)) $^ $(APP_LDLIBS) \
	    $(bundlegen_app_ldflags) -lpthread -o $@
