/* Keeps workers out of every enclave across a fork, and has the child forget them. */
#pragma once

#include "base/compiler.h"

BUNDLEGEN_INTERNAL void bundlegen_fork_install_handlers(void);
