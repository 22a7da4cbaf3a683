/* Answers the runtime's ordinary ocalls. */
#pragma once

#include "abi/descriptor.h"

/* The bridge of every marked ocall and of the runtime's own. It gets a bundlegen_ocall_message. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_handle(const bundlegen_interface *interface,
                                                         void *argument);
