APP = app
APP_SOURCES = app.c

ENCLAVES = tickets gate
tickets_SOURCES = tickets.c
gate_SOURCES = gate.cpp

# Both enclaves have a `calls_served`, so the host's stubs need prefixes.
EDLFLAGS = --use-prefix

include ../../integration/bundlegen.mk
