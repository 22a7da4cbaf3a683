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
    thread->lent = (bundlegen_lent_state){0};
    BUNDLEGEN_STORE(thread->owner, 0);
}
