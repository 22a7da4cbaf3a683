APP = app
APP_SOURCES = app.c
APP_CFLAGS = -DPLATFORM='"$(PLATFORM)"'

ENCLAVES = words
words_SOURCES = words.c

include ../../integration/bundlegen.mk
