APP = app
APP_SOURCES = app.c

ENCLAVES = listings
listings_SOURCES = listings.c

include ../../integration/bundlegen.mk
