#include "server_t.h"

#define SLOTS 65536

static struct {
    uint64_t key; /* plus one, so that 0 is free */
    int64_t value;
} table[SLOTS];

/* The parameter's new value, or 0 if the table is full. */
static int64_t apply(struct update update)
{
    for (uint64_t step = 0; step < SLOTS; step++) {
        uint64_t slot = ((update.key * 0x9e3779b97f4a7c15U >> 48) + step) % SLOTS;
        if (table[slot].key == 0)
            table[slot].key = update.key + 1;
        if (table[slot].key == update.key + 1)
            return table[slot].value =
                       (int64_t)((uint64_t)table[slot].value + (uint64_t)update.amount);
    }
    return 0;
}

uint64_t serve(int socket)
{
    struct update update;
    uint64_t requests = 0;
    int has_more = 0;
    sgx_status_t status = receive_update(&has_more, socket, &update);
    for (; status == SGX_SUCCESS && has_more; requests++) {
#ifdef BUNDLED
        status = send_and_receive(&has_more, socket, apply(update), &update);
#else
        status = send_value(&has_more, socket, apply(update));
        if (status == SGX_SUCCESS && has_more)
            status = receive_update(&has_more, socket, &update);
#endif
    }
    return requests;
}
