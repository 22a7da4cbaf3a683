APP = bench
APP_SOURCES = main.c measure.c floor.c calls.c buffers.c merging.c caches.c ocalls.c tuning.c

ENCLAVES = bench
bench_SOURCES = enclave.c functions.c

ifdef SGX_SDK
APP_CFLAGS = -DWITH_INTELS_SWITCHLESS
APP_LDLIBS = -Wl,--whole-archive $(SGX_SDK)/lib64/libsgx_uswitchless.a -Wl,--no-whole-archive
ENCLAVE_LDLIBS = -Wl,--whole-archive $(SGX_SDK)/lib64/libsgx_tswitchless.a -Wl,--no-whole-archive
endif

include ../../integration/bundlegen.mk
