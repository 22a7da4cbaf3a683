#include "host/message.h"

#include <stdlib.h>

#include "host/bridge.h"
#include "host/home.h"
#include "host/owner.h"
#include "host/pool/schedule.h"
#include "host/pool/wait.h"
#include "host/server.h"
#include "host/verify.h"
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
#include "host/queue.h"
#endif

/* Under `bundlegen verify`: hands the call to a worker, and gives whether one has run it. */
static BUNDLEGEN_COLD bundlegen_bool bundlegen_message_post(bundlegen_caller *caller,
                                                            bundlegen_ocall_message *message,
                                                            sgx_status_t *status)
{
    bundlegen_pool *pool = &caller->session->ocalls;
    const bundlegen_table *ocalls = &caller->session->interface->ocalls;
    uint32_t id = bundlegen_wire_subject(message->slot.header);
    if (id >= ocalls->count || ocalls->rows[id]->flags & BUNDLEGEN_DIRECT ||
        !bundlegen_verify_wants_worker(pool, ocalls->rows[id]))
        return 0;
    bundlegen_mailbox *mailbox = &pool->channels.shared->mailboxes[message->channel];
    bundlegen_mailbox_sender sender = {0};
    bundlegen_schedule_wake_if_needed(pool, message->channel);
    bundlegen_owner_enter_enclave(caller->thread);
    uint64_t sent = bundlegen_mailbox_send(mailbox, bundlegen_wire_kind(message->slot.header), id,
                                           &message->slot.payload, BUNDLEGEN_PAYLOAD_WORDS);
    if (!bundlegen_wait_for_claim(pool, message->channel, &sender, sent))
        return 0;
    bundlegen_verify_log(pool, ocalls->rows[id], BUNDLEGEN_FACT_WORKER);
    *status = bundlegen_owner_await(caller->thread, pool, &mailbox->slot);
    if (*status == SGX_SUCCESS) {
        *status = bundlegen_wire_status(bundlegen_slot_header(&mailbox->slot));
        message->slot.payload = mailbox->slot.payload;
    }
    bundlegen_owner_leave_enclave(caller->thread);
    return 1;
}

static sgx_status_t bundlegen_message_call(bundlegen_server *server,
                                           bundlegen_ocall_message *message)
{
    bundlegen_caller *caller = server->caller;
    bundlegen_slot *slot = &message->slot;
    if (!caller)
        return bundlegen_port_handle_request(server, BUNDLEGEN_NO_CHANNEL, slot, slot->header);
    sgx_status_t status = SGX_SUCCESS;
    bundlegen_bool owns_mailbox =
        message->channel < BUNDLEGEN_MAILBOXES && !bundlegen_home_slot(caller);
    bundlegen_bridge_start_ocall(caller->thread);
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
    /* A thread that the enclave has created has no ecall at whose end the queue would run. */
    const bundlegen_table *ocalls = &server->interface->ocalls;
    uint32_t id = bundlegen_wire_subject(slot->header);
    if (id < ocalls->count && ocalls->rows[id]->flags & BUNDLEGEN_DEFERRED &&
        server->outer.position == BUNDLEGEN_IN_ECALL)
        bundlegen_queue_offer(caller, message->host_stack);
#endif
    if (owns_mailbox)
        bundlegen_owner_register(caller->thread, &caller->session->ocalls, message->channel,
                                 message->host_stack);
    if (!owns_mailbox || !bundlegen_process.verify.is_on ||
        !bundlegen_message_post(caller, message, &status))
        status = bundlegen_port_handle_request(server, message->channel, slot, slot->header);
    bundlegen_owner_enter_enclave(caller->thread);
    return status;
}

static sgx_status_t bundlegen_message_await(bundlegen_caller *caller, size_t channel,
                                            const bundlegen_await_request *request)
{
    bundlegen_pool *pool = &caller->session->ocalls;
    if (channel < BUNDLEGEN_MAILBOXES)
        return bundlegen_owner_await(caller->thread, pool,
                                     &pool->channels.shared->mailboxes[channel].slot);
    bundlegen_bridge_start_ocall(caller->thread);
    sgx_status_t status =
        bundlegen_wait_for_stream(pool, channel, request->number, request->blocks != 0);
    bundlegen_owner_enter_enclave(caller->thread);
    return status;
}

/* The requests that are about the thread or a channel. */
static sgx_status_t bundlegen_message_assist(bundlegen_caller *caller,
                                             bundlegen_ocall_message *message)
{
    bundlegen_pool *pool = &caller->session->ocalls;
    switch (bundlegen_wire_kind(message->slot.header)) {
    case BUNDLEGEN_REQUEST_AWAIT:
        return bundlegen_message_await(caller, message->channel, &message->slot.payload.await);
    case BUNDLEGEN_REQUEST_AWAIT_HOME:
        BUNDLEGEN_REQUIRE_OR(bundlegen_home_slot(caller) != NULL, SGX_ERROR_ENCLAVE_LOST);
        bundlegen_home_await(caller);
        break;
    case BUNDLEGEN_REQUEST_RUN_QUEUE:
        bundlegen_bridge_start_ocall(caller->thread);
        bundlegen_owner_enter_enclave(caller->thread);
        break;
    case BUNDLEGEN_REQUEST_CONSULT:
        message->slot.payload.answer = bundlegen_verify_advise(pool, message->slot.payload.consult);
        break;
    case BUNDLEGEN_REQUEST_WORKER:
        bundlegen_schedule_request_worker(pool, message->channel);
        break;
    case BUNDLEGEN_REQUEST_STAGING:
        bundlegen_channels_get_staging(pool->channels.shared, message->channel);
        break;
    default: /* a ping */
        break;
    }
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_message_answer(bundlegen_server *server,
                                             bundlegen_ocall_message *message)
{
    bundlegen_payload *payload = &message->slot.payload;
    switch (bundlegen_wire_kind(message->slot.header)) {
    case BUNDLEGEN_REQUEST_CALL:
    case BUNDLEGEN_REQUEST_BATCH:
        return bundlegen_message_call(server, message);
    case BUNDLEGEN_REQUEST_ALLOCATE:
        payload->answer = (uintptr_t)malloc(payload->allocate.size);
        return SGX_SUCCESS;
    case BUNDLEGEN_REQUEST_FREE:
        free(payload->free.memory);
        return SGX_SUCCESS;
    default:
        return server->caller ? bundlegen_message_assist(server->caller, message)
                              : SGX_ERROR_OUT_OF_MEMORY;
    }
}

/* NULL without memory, or in a thread that knows nothing of an enclave without a session. */
static bundlegen_caller *bundlegen_message_find_caller(const bundlegen_interface *interface,
                                                       const bundlegen_ocall_message *message)
{
    /* A thread that the enclave has created gets its handle here. */
    if (message->session)
        return bundlegen_caller_get((bundlegen_session *)(uintptr_t)message->session);
    const bundlegen_thread *thread = bundlegen_thread_find();
    bundlegen_caller *caller = thread ? thread->inside : NULL;
    return caller && caller->session->hash == interface->hash ? caller : NULL;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_handle(const bundlegen_interface *interface,
                                                         void *argument)
{
    bundlegen_ocall_message *message = argument;
    bundlegen_server server;
    bundlegen_server_start(&server, interface, bundlegen_message_find_caller(interface, message),
                           BUNDLEGEN_TRACE_FALLBACK, BUNDLEGEN_IN_ECALL);
    sgx_status_t status = bundlegen_message_answer(&server, message);
    bundlegen_server_end(&server);
    bundlegen_slot_reply(&message->slot, message->slot.header, status);
    return SGX_SUCCESS;
}
