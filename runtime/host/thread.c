#include "host/thread.h"

#include <stdlib.h>
#include <string.h>

BUNDLEGEN_PUBLIC bundlegen_thread bundlegen_threads[1 << BUNDLEGEN_THREAD_BUCKET_BITS];

BUNDLEGEN_INTERNAL bundlegen_thread *bundlegen_thread_get(void)
{
    bundlegen_thread *thread = bundlegen_thread_find();
    if (thread)
        return thread;
    uintptr_t owner = bundlegen_system_thread_pointer();
    for (thread = bundlegen_thread_bucket(owner); thread->owner; thread = thread->next) {
        void *more = NULL;
        if (thread->next)
            continue;
        if (bundlegen_libc_memalign(&more, __alignof__(bundlegen_thread), sizeof *thread) != 0)
            return NULL;
        /* Releases the zeros to bundlegen_thread_find. */
        BUNDLEGEN_RELEASE(thread->next, (bundlegen_thread *)memset(more, 0, sizeof *thread));
    }
    BUNDLEGEN_STORE(thread->owner, owner);
    if (!bundlegen_process.is_exiting)
        bundlegen_libc_key_set(bundlegen_process.thread_end_key, thread);
    return thread;
}

BUNDLEGEN_INTERNAL void bundlegen_thread_free(bundlegen_thread *thread)
{
    thread->inside = NULL;
    thread->worker = NULL;
    thread->acts_for = NULL;
    thread->owned = (bundlegen_owned_mailbox){0};
    thread->lent = (bundlegen_lent_state){0};
    BUNDLEGEN_STORE(thread->owner, 0);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_thread_widen_range(bundlegen_stack_range *range,
                                                               uint64_t address)
{
    /* No stack is smaller, so no other can lie between two addresses that are this near. */
    const uint64_t most = 16384;
    if (address - range->start < range->size)
        return 0;
    uint64_t start = address < range->start ? address : range->start;
    uint64_t end = address < range->start ? range->start + range->size : address + 1;
    bundlegen_bool is_near = range->size && end - start <= most;
    *range =
        is_near ? (bundlegen_stack_range){start, end - start} : (bundlegen_stack_range){address, 1};
    return 1;
}
