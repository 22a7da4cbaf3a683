#include "host/ecall_batch.h"

#include <stdlib.h>

#include "host/connect.h"
#include "host/ecall.h"
#include "host/request.h"
#include "marshal/column.h"

/* Inside an ocall only the ordinary bridges are open, so the calls go one by one. */
static BUNDLEGEN_COLD sgx_status_t
bundlegen_ecall_batch_send_nested(bundlegen_caller *caller, const bundlegen_function *function,
                                  const bundlegen_batch_request *batch, size_t *done)
{
    BUNDLEGEN_TRY(bundlegen_column_validate(function, batch, BUNDLEGEN_IN_OWN_MEMORY));
    void *frame = malloc(function->frame_size);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    sgx_status_t status = SGX_SUCCESS;
    for (; *done < batch->calls; ++*done) {
        bundlegen_column_gather(frame, function, batch->columns, *done, BUNDLEGEN_IN_OWN_MEMORY);
        status = bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame);
        if (status != SGX_SUCCESS)
            break;
        if (bundlegen_column_keeps_results(function, batch->columns))
            bundlegen_bytes_move(bundlegen_column_cell(batch->columns[0], *done), frame,
                                 function->result_size);
    }
    free(frame);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_batch_send(sgx_enclave_id_t eid,
                                                           const bundlegen_interface *interface,
                                                           const bundlegen_function *function,
                                                           void *request, size_t *done)
{
    size_t unwanted;
    bundlegen_caller *caller = NULL;
    done = done ? done : &unwanted;
    *done = 0;
    BUNDLEGEN_TRY(bundlegen_connect_get(eid, interface, &caller));
    if (caller->position != BUNDLEGEN_OUTSIDE)
        return bundlegen_ecall_batch_send_nested(caller, function, request, done);
    bundlegen_host_ptr indirect = request;
    bundlegen_request sent = {.kind = BUNDLEGEN_REQUEST_BATCH,
                              .function = function,
                              .payload = request,
                              .words = bundlegen_column_request_words(function),
                              .answer_words = 1,
                              .is_direct = function->flags & BUNDLEGEN_DIRECT};
    if (sent.words > BUNDLEGEN_PAYLOAD_WORDS) {
        sent.payload = (void *)&indirect;
        sent.words = 1;
    }
    sgx_status_t status =
        bundlegen_request_send_traced(caller, &sent, BUNDLEGEN_TRACE_BATCH, function->name);
    *done = bundlegen_bytes_get_word(sent.payload);
    return status;
}
