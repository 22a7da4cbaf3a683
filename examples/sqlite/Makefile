# SQLite in an enclave, with its file I/O as ocalls. SQLITE names a folder with the amalgamation;
# without one, it is made from Debian's source package.
BUILD ?= build
SQLITE ?= $(BUILD)/amalgamation

APP = app
APP_SOURCES = app.c

ENCLAVES = database
database_SOURCES = database.c vfs.c $(SQLITE)/sqlite3.c
ENCLAVE_CFLAGS = -I$(SQLITE) -w -DSQLITE_OS_OTHER -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 \
    -DSQLITE_OMIT_WAL -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_OMIT_LOCALTIME
ARGS ?= $(BUILD)/inserts.db $(ROWS)

include ../../integration/bundlegen.mk

$(call bundlegen_objects,database.so,database.c vfs.c): $(SQLITE)/sqlite3.c

$(BUILD)/amalgamation/sqlite3.c:
	../../make/need-packages tcl xz-utils
	./amalgamate $(@D)
