/* The host's runtime. The generator pastes it into NAME_u.c if the interface has any mark. */
#define BUNDLEGEN_IN_ENCLAVE 0
#define BUNDLEGEN_PUBLIC __attribute__((weak))

#include "host/boundary.h"

#include "common/checked.h"
#include "host/cache.h"
#include "host/nodes.h"
#include "host/settings.h"
#include "host/stream.h"
