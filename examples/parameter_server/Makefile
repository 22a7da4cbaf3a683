# `make run` serves the same requests from three builds of one source.
APP = app
APP_SOURCES = app.c
ENCLAVES = server
server_SOURCES = server.c

ifdef VARIANT
EDLFLAGS = -D$(VARIANT)
CPPFLAGS = -D$(VARIANT) -DVARIANT='"$(VARIANT)"'
override BUILD := $(or $(BUILD),build)/$(VARIANT)
include ../../integration/bundlegen.mk
else
all run clean:
	@for variant in ORDINARY MARKED BUNDLED; do \
	    $(MAKE) --no-print-directory VARIANT=$$variant $@ || exit; \
	done
endif
