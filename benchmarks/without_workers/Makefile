# VARIANT is plain or marked.
VARIANT = marked

APP = bench
APP_SOURCES = main.c
# main.c counts the ocalls for sleeping and waking.
APP_LDLIBS = -Wl,--wrap=sgx_thread_wait_untrusted_event_ocall \
    -Wl,--wrap=sgx_thread_set_untrusted_event_ocall

ENCLAVES = work
work_EDL = $(VARIANT)/work.edl
work_SOURCES = enclave.c

include ../../integration/bundlegen.mk
