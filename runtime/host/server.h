/* Runs marked ocalls: on a worker, on the thread that waits for their ecall, or from a message. */
#pragma once

#include "host/caller.h"
#include "marshal/context.h"

struct bundlegen_server {
    const bundlegen_interface *interface;
    bundlegen_caller *caller; /* this thread's, or NULL before the handshake */
    bundlegen_nesting outer;
    bundlegen_trace_path path;
    bundlegen_bool is_worker;
    bundlegen_context context;
};

BUNDLEGEN_INLINE void bundlegen_server_start(bundlegen_server *server,
                                             const bundlegen_interface *interface,
                                             bundlegen_caller *caller, bundlegen_trace_path path,
                                             bundlegen_position position)
{
    server->interface = interface;
    server->caller = caller;
    server->path = path;
    server->is_worker = 0;
    bundlegen_context_init(&server->context, caller ? &caller->session->stop : NULL);
    if (caller)
        server->outer = bundlegen_caller_enter(caller, position);
}

BUNDLEGEN_INLINE void bundlegen_server_end(bundlegen_server *server)
{
    if (server->caller)
        bundlegen_caller_leave(server->caller, server->outer);
    bundlegen_arena_destroy(&server->context.arena);
}

/* Runs the BUNDLEGEN_HOME_CALL or BUNDLEGEN_HOME_BATCH in the caller's mailbox. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_run_at_home(bundlegen_caller *caller,
                                                             bundlegen_slot *slot, uint64_t header);

/* The bundlegen_direction of ocalls. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_serve(bundlegen_pool *pool, size_t worker,
                                                       bundlegen_bool *is_idle);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_flush(bundlegen_pool *pool, size_t channel,
                                                       uint64_t *calls);
