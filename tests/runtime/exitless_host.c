#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

#include "exitless_u.h"

#include "cases.h"
#include "exitless.h"
#include "stream_cases.h"

static int adds, gate;

int host_add(int a, int b)
{
    return __atomic_add_fetch(&adds, 1, __ATOMIC_RELAXED), a + b;
}
int host_thread(void)
{
    return (int)syscall(SYS_gettid);
}
int host_thread_plainly(void)
{
    return host_thread();
}
int host_fail(int number)
{
    return errno = number, -1;
}
void host_spoil_errno(void)
{
    errno = 99;
}
void host_unterminate(char *text)
{
    memset(text, 'x', strlen(text) + 1);
}
int host_call_back(int which)
{
    return (int)(which ? add(eid, NULL, 1, 2) : private_one(eid, NULL));
}
int host_call_back_allowed(int which)
{
    return host_call_back(which);
}
void host_print(int x)
{
    printf("%d\n", x);
}
struct wide host_reverse(struct wide w)
{
    return (struct wide){{w.parts[8], [8] = w.parts[0]}};
}

int host_edit(uint8_t *data, size_t n)
{
    for (size_t i = 0; i < n; i++)
        data[i]++;
    return data && (uintptr_t)data % 16 == 0;
}

/* Guarantee 6: an output arrives zeroed. */
int host_peek(uint8_t *data, size_t n, int claim)
{
    for (size_t i = 0; i < n; i++)
        CHECK_EQ(data[i]++, 0);
    return claim;
}

void host_meddle(struct blob *blob, int how)
{
    blob->values[0] = blob->values[1] = 7;
    blob->n = how == GROW ? 3 : 1;
    blob->values += how == REDIRECT;
}

void host_block(int opens)
{
    __atomic_store_n(&gate, 1 + opens, __ATOMIC_SEQ_CST);
    AWAIT(__atomic_load_n(&gate, __ATOMIC_SEQ_CST) == 2);
}

static int run_inside(int which)
{
    int result = -1;
    CHECK_OK(inside(eid, &result, which));
    return result;
}

/* Twice, so that a worker is there the second time. */
static void check_inside(int which)
{
    run_inside(THREADS);
    run_inside(which);
}

CASE(g1_values_errno_and_bundles)
{
    check_inside(VALUES);
}
CASE(g1_buffers_are_aligned_and_may_be_large)
{
    check_inside(BUFFERS);
}
CASE(g3_ecalls_from_host_workers_are_refused)
{
    check_inside(ALLOW_LISTS);
}
CASE(g4_the_hosts_answers_are_distrusted)
{
    check_inside(DISTRUST);
}
CASE(ocall_batches)
{
    check_inside(BATCHES);
}
CASE(ocall_streams)
{
    check_inside(STREAMS);
}

CASE(ocall_paths_and_counters)
{
    int others = 0, rounds = 0;
    do
        others += run_inside(THREADS), rounds++;
    while (!others && has_mode("switchless"));
    bundlegen_counters counters = bundlegen_ocall_counters(eid);
    CHECK_EQ(counters.switchless, others);
    CHECK_EQ(counters.switchless + counters.fallback, 500 * rounds);
    CHECK_EQ(others > 0, has_mode("switchless"));
#if ON_SIMULATOR
    bundlegen_sim_stats stats;
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK_EQ(stats.verw_bytes, 0);
#endif
    AWAIT(!bundlegen_ocall_counters(eid).workers);
}

static void *count_inside(void *index)
{
    CHECK_EQ(run_inside(COUNT), 2000);
    bundlegen_set_max_workers((unsigned)(uintptr_t)index % 2);
    return NULL;
}

CASE(g2_each_ocall_runs_once)
{
    on_threads(6, count_inside);
    CHECK_EQ(adds, 6 * 2000);
}

static void *block_inside(void *unused)
{
    check_inside(BLOCK);
    return unused;
}

CASE(a_blocking_ocall_stalls_nobody)
{
    pthread_t blocked = start_thread(block_inside, 0);
    AWAIT(__atomic_load_n(&gate, __ATOMIC_SEQ_CST));
    CHECK_EQ(run_inside(COUNT), 2000);
#if ON_SIMULATOR
    bundlegen_sim_stats stats; /* the blocked thread waits outside */
    AWAIT(bundlegen_sim_get_stats(eid, &stats) == SGX_SUCCESS && !stats.threads_inside);
#endif
    run_inside(UNBLOCK);
    pthread_join(blocked, NULL);
}

CASE(destroy_runs_pending_ocalls)
{
    run_inside(LEAVE_PENDING);
}
