/* A worker's loop: it watches its channels, claims the calls that appear, and has them handled. */
#pragma once

#include "port/port.h"

/*
 * Serves the channels of one worker in `shared`, a checked bundlegen_channel_memory, for a bounded
 * time. Gives 1 if it ended for lack of work.
 */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_serve_channels(bundlegen_server *server,
                                                           bundlegen_host_ptr shared,
                                                           size_t worker);

/* Runs the calls that a checked ring holds, on its owner's thread. Gives their number. */
BUNDLEGEN_INTERNAL size_t bundlegen_serve_flush(bundlegen_server *server, bundlegen_host_ptr ring,
                                                size_t channel);
