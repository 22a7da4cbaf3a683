/* The function-id tables, which generated code defines at the end of the file. */
#pragma once

#include "abi/descriptor.h"

/* Its `ecalls` are the marked, public ecalls and the bundles: all that a request can name. */
extern const bundlegen_interface bundlegen_own_interface __attribute__((visibility("hidden")));
