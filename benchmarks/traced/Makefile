APP = cost
APP_SOURCES = main.c
APP_LDLIBS = -Wl,--wrap=sgx_ecall -ldl
ENCLAVES = cost
cost_SOURCES = enclave.c
BUILD ?= build

include ../../integration/bundlegen.mk
