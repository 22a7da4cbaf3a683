#include "enclave/home.h"

#include "base/atomic.h"
#include "port/enclave_sgx.h"
#include "transport/slot.h"

/* A thread uses only the row that has its own name. */
static bundlegen_home bundlegen_home_rows[BUNDLEGEN_MAX_WORKERS];
static uintptr_t bundlegen_home_threads[BUNDLEGEN_MAX_WORKERS];
/* A bit for each row that is in use. */
static uint32_t bundlegen_home_taken;

BUNDLEGEN_INTERNAL bundlegen_home *bundlegen_home_register(uint64_t spin_pauses)
{
    for (unsigned row = 0; row < BUNDLEGEN_MAX_WORKERS; row++) {
        /* Acquires the row from bundlegen_home_unregister. */
        if (__atomic_fetch_or(&bundlegen_home_taken, 1U << row, __ATOMIC_ACQUIRE) >> row & 1)
            continue;
        bundlegen_home_rows[row] =
            (bundlegen_home){.slot = BUNDLEGEN_HOST_NULL, .spin_pauses = spin_pauses};
        BUNDLEGEN_STORE(bundlegen_home_threads[row], bundlegen_port_thread());
        return &bundlegen_home_rows[row];
    }
    return NULL;
}

BUNDLEGEN_INTERNAL void bundlegen_home_unregister(const bundlegen_home *home)
{
    ptrdiff_t row = home - bundlegen_home_rows;
    BUNDLEGEN_STORE(bundlegen_home_threads[row], 0);
    /* Releases the row to bundlegen_home_register. */
    __atomic_fetch_and(&bundlegen_home_taken, ~(1U << row), __ATOMIC_RELEASE);
}

/* A worker that has ended within an ocall leaves its row behind, with a call that is over. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_home_is_waiting(const bundlegen_home *home)
{
    return bundlegen_port_address(home->slot) &&
           bundlegen_wire_is_request(bundlegen_slot_header(home->slot), home->number);
}

BUNDLEGEN_INTERNAL_INLINE const bundlegen_home *bundlegen_home_find(void)
{
    for (uint32_t rest = BUNDLEGEN_LOAD(bundlegen_home_taken); rest; rest &= rest - 1) {
        int row = __builtin_ctz(rest);
        if (BUNDLEGEN_LOAD(bundlegen_home_threads[row]) == bundlegen_port_thread() &&
            bundlegen_home_is_waiting(&bundlegen_home_rows[row]))
            return &bundlegen_home_rows[row];
    }
    return NULL;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_home_send(const bundlegen_home *home,
                                                           const bundlegen_message *message)
{
    bundlegen_kind kind =
        message->kind == BUNDLEGEN_REQUEST_BATCH ? BUNDLEGEN_HOME_BATCH : BUNDLEGEN_HOME_CALL;
    uint64_t sent = bundlegen_wire_header(home->number, kind, message->subject);
    bundlegen_slot_fill(home->slot, sent, message->payload, message->words);
    uint64_t reply = bundlegen_slot_spin_while(home->slot, sent, home->spin_pauses);
    while (!BUNDLEGEN_LIKELY(bundlegen_wire_kind(reply) == BUNDLEGEN_HOME_RETURN)) {
        BUNDLEGEN_TRY(bundlegen_message_request(BUNDLEGEN_REQUEST_AWAIT_HOME, BUNDLEGEN_NO_CHANNEL,
                                                NULL, 0, NULL));
        reply = bundlegen_slot_header(home->slot);
    }
    bundlegen_port_read_words(message->answer, bundlegen_slot_payload(home->slot),
                              message->answer_words);
    return bundlegen_wire_status(reply);
}
