APP = app
APP_SOURCES = app.c

ENCLAVES = ledger
ledger_SOURCES = ledger.c

# Through the command, so that a copy of this folder builds anywhere.
BUNDLEGEN ?= $(or $(wildcard ../../.venv/bin/bundlegen),bundlegen)
include $(shell $(BUNDLEGEN) --make-fragment)
