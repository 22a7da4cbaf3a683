#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "host.h"
#include "rules_u.h"

enum { TCS = 3, HEAP = 1 << 20 };

static sgx_enclave_id_t eid;
static void (*in_ocall)(void);

void host_plain(void)
{
    if (in_ocall)
        in_ocall();
}

void host_allowing(void)
{
    in_ocall();
}

void fail_quietly(void)
{
    errno = ENOENT;
}

void fail_loudly(void)
{
    errno = ENOENT;
}

void host_reverse(void *bytes, size_t size)
{
    for (char *a = bytes, *b = a + size - 1; a < b; a++, b--) {
        char kept = *a;
        *a = *b;
        *b = kept;
    }
}

static int peek(const int *flag)
{
    return __atomic_load_n(flag, __ATOMIC_SEQ_CST);
}

static void set(int *flag, int value)
{
    __atomic_store_n(flag, value, __ATOMIC_SEQ_CST);
}

static void await(const int *flag, int value)
{
    while (peek(flag) != value)
        usleep(200);
}

/* A thread that makes one ecall. */
typedef struct {
    pthread_t thread;
    int flag;
    sgx_status_t status;
} visitor;

static void start(visitor *v, void *(*visit)(void *))
{
    v->flag = 0;
    CHECK_OK(pthread_create(&v->thread, NULL, visit, v));
}

static sgx_status_t finish(visitor *v)
{
    CHECK_OK(pthread_join(v->thread, NULL));
    return v->status;
}

static void *stay_inside(void *argument)
{
    visitor *v = argument;
    v->status = stay(eid, &v->flag);
    return NULL;
}

static void ranges(void)
{
    static char global[8];
    char local[8];
    char *heap = malloc(8);
    CHECK_OK(check_ranges(eid, global, 8));
    CHECK_OK(check_ranges(eid, local, 8));
    CHECK_OK(check_ranges(eid, heap, 8));
    free(heap);
}

static void buffers(void)
{
    static char bytes[100001] = "abc";
    CHECK_OK(echo(eid, bytes, sizeof bytes));
    CHECK(memcmp(bytes + sizeof bytes - 3, "cba", 3) == 0);
}

static void try_nested_calls(void)
{
    static int depth;
    int result = 0;
    CHECK_OK(private_one(eid, &result));
    CHECK_EQ(result, 1);
    CHECK_EQ(count_up(eid, &result), SGX_ERROR_ECALL_NOT_ALLOWED);
    if (++depth < 2 * TCS)
        CHECK_OK(visit_host(eid, 1));
}

static void expect_refusal(void)
{
    CHECK_EQ(private_one(eid, NULL), SGX_ERROR_ECALL_NOT_ALLOWED);
}

static void permissions(void)
{
    expect_refusal();
    in_ocall = expect_refusal;
    CHECK_OK(visit_host(eid, 0));
    in_ocall = try_nested_calls;
    CHECK_OK(visit_host(eid, 1));
    CHECK_EQ(sgx_ecall(eid, -5, NULL, NULL), SGX_ERROR_INVALID_FUNCTION);
    CHECK_EQ(sgx_ecall(eid, 1000, NULL, NULL), SGX_ERROR_INVALID_FUNCTION);
}

static void first_table_is_kept(void)
{
    static const size_t empty_table[2];
    int allowing = 0;
    CHECK_OK(count_up(eid, NULL));
    CHECK_OK(sgx_ecall(eid, 3, empty_table, &allowing)); /* visit_host */
}

static void heap(void)
{
    size_t first = 0, again = 0, halves = 0;
    CHECK_OK(allocate_all(eid, &first, 1000));
    CHECK(first > HEAP / 1100 && first <= HEAP / 1000);
    CHECK_OK(shuffle_heap(eid, 3000));
    CHECK_OK(allocate_all(eid, &again, 1000));
    CHECK_EQ(again, first);
    CHECK_OK(allocate_all(eid, &halves, HEAP / 2));
    CHECK_EQ(halves, 1);
    CHECK_OK(allocate_all(eid, &halves, SIZE_MAX - 8));
    CHECK_EQ(halves, 0);
}

static void own_errno(void)
{
    int seen = 0;
    CHECK_OK(errno_after_ocall(eid, &seen, 0));
    CHECK_EQ(seen, EDOM);
    CHECK(errno != EDOM);
    CHECK_OK(errno_after_ocall(eid, &seen, 1));
    CHECK_EQ(seen, ENOENT);
}

static void instances(void)
{
    sgx_enclave_id_t second = create_enclave(ENCLAVE_PATH);
    sgx_target_info_t info;
    int count = 0;
    CHECK_OK(count_up(eid, &count));
    CHECK_OK(count_up(second, &count));
    CHECK_EQ(count, 1);
    CHECK_OK(sgx_get_target_info(second, &info));
    CHECK_OK(sgx_destroy_enclave(second));

    sgx_enclave_id_t third = create_enclave(ENCLAVE_PATH);
    CHECK(third != second && third != eid);
    CHECK_OK(count_up(third, &count));
    CHECK_EQ(count, 1);
    CHECK_EQ(count_up(second, &count), SGX_ERROR_INVALID_ENCLAVE_ID);
    CHECK_EQ(sgx_get_target_info(second, &info), SGX_ERROR_INVALID_ENCLAVE_ID);
    CHECK_EQ(sgx_destroy_enclave(second), SGX_ERROR_INVALID_ENCLAVE_ID);
}

static void bad_files(void)
{
    sgx_enclave_id_t id;
    CHECK_EQ(sgx_create_enclave("absent", 1, NULL, NULL, &id, NULL), SGX_ERROR_ENCLAVE_FILE_ACCESS);
    CHECK_EQ(sgx_create_enclave("rules_t.c", 1, NULL, NULL, &id, NULL), SGX_ERROR_INVALID_ENCLAVE);
    CHECK_EQ(sgx_create_enclave("rules.signed.unsigned", 1, NULL, NULL, &id, NULL),
             SGX_ERROR_INVALID_METADATA);
}

static void *call_and_linger(void *argument)
{
    visitor *v = argument;
    v->status = count_up(eid, NULL);
    set(&v->flag, 1);
    await(&v->flag, 2);
    return NULL;
}

static void occupy_all(void *(*visit)(void *), sgx_status_t meanwhile)
{
    visitor visitors[TCS];
    for (int i = 0; i < TCS; i++) {
        start(&visitors[i], visit);
        await(&visitors[i].flag, 1);
    }
    CHECK_EQ(count_up(eid, NULL), meanwhile);
    for (int i = 0; i < TCS; i++) {
        set(&visitors[i].flag, 2);
        CHECK_OK(finish(&visitors[i]));
    }
    CHECK_OK(count_up(eid, NULL));
}

static void tcs_count(void)
{
    occupy_all(stay_inside, SGX_ERROR_OUT_OF_TCS);
}

static void unbound_tcs_is_shared(void)
{
    occupy_all(call_and_linger, SGX_SUCCESS);
}

static void bound_tcs_is_kept(void)
{
    occupy_all(call_and_linger, SGX_ERROR_OUT_OF_TCS);
}

static void *release_soon(void *flag)
{
    usleep(50000);
    set(flag, 2);
    return NULL;
}

static void destroy_waits(void)
{
    visitor v;
    pthread_t releaser;
    start(&v, stay_inside);
    await(&v.flag, 1);
    CHECK_OK(pthread_create(&releaser, NULL, release_soon, &v.flag));
    CHECK_OK(sgx_destroy_enclave(eid));
    CHECK_EQ(peek(&v.flag), 3);
    CHECK_OK(finish(&v));
    CHECK_OK(pthread_join(releaser, NULL));
}

static void *destroy(void *argument)
{
    ((visitor *)argument)->status = sgx_destroy_enclave(eid);
    return NULL;
}

static sgx_enclave_id_t bystander;

/* Counts its calls in `flag`, until the first enclave is gone. */
static void *call_bystander(void *argument)
{
    visitor *v = argument;
    sgx_target_info_t info;
    for (int calls = 1; sgx_get_target_info(eid, &info) == SGX_SUCCESS; calls++) {
        v->status = count_up(bystander, NULL);
        set(&v->flag, calls);
    }
    return NULL;
}

static void destroy_holds_up_other_calls(void)
{
    visitor inside, destroyer, other = {.status = SGX_SUCCESS};
    bystander = create_enclave(ENCLAVE_PATH);
    start(&inside, stay_inside);
    await(&inside.flag, 1);
    start(&other, call_bystander);
    start(&destroyer, destroy);
    for (int before = -1; before != peek(&other.flag); usleep(50000))
        before = peek(&other.flag);
    CHECK_EQ(pthread_tryjoin_np(other.thread, NULL), EBUSY);
    set(&inside.flag, 2);
    CHECK_OK(finish(&inside));
    CHECK_OK(finish(&destroyer));
    CHECK_OK(finish(&other));
}

static visitor caller;

static void linger(void)
{
    set(&caller.flag, 1);
    await(&caller.flag, 2);
}

static void *stay_in_ocall(void *unused)
{
    caller.status = visit_host(eid, 0);
    return unused;
}

static void destroy_cuts_off_ocalls(void)
{
    in_ocall = linger;
    start(&caller, stay_in_ocall);
    await(&caller.flag, 1);
    CHECK_OK(sgx_destroy_enclave(eid));
    set(&caller.flag, 2);
    CHECK_EQ(finish(&caller), SGX_ERROR_ENCLAVE_LOST);
}

static void lost_after_fork(void)
{
    int status = -1;
    if (fork() == 0)
        _exit(count_up(eid, NULL) != SGX_ERROR_ENCLAVE_LOST);
    wait(&status);
    CHECK_OK(status);
    CHECK_OK(count_up(eid, NULL));
}

static void unexpected_crashes(void)
{
    struct {
        const char *text;
        size_t size;
    } too_long = {"a\0b", 4};
    CHECK_EQ(sgx_ecall(eid, 9, NULL, &too_long), SGX_ERROR_UNEXPECTED); /* take_string */
    CHECK_EQ(count_up(eid, NULL), SGX_ERROR_ENCLAVE_CRASHED);
}

static void *add_many(void *argument)
{
    ((visitor *)argument)->status = add_under_lock(eid, 500);
    return NULL;
}

static void locks(void)
{
    visitor a, b;
    int result = 0;
    CHECK_OK(unlock(eid, &result));
    CHECK(result != 0);
    start(&a, add_many);
    start(&b, add_many);
    CHECK_OK(wait_for_total(eid, &result, 1000));
    CHECK_EQ(result, 1000);
    CHECK_OK(finish(&a));
    CHECK_OK(finish(&b));
}

#if ON_SIMULATOR
#include "simulator_only.h"
#endif

int main(int argc, char **argv)
{
    eid = create_enclave(ENCLAVE_PATH);
    RUN_CASE(ranges);
    RUN_CASE(buffers);
    RUN_CASE(permissions);
    RUN_CASE(first_table_is_kept);
    RUN_CASE(heap);
    RUN_CASE(own_errno);
    RUN_CASE(instances);
    RUN_CASE(bad_files);
    RUN_CASE(tcs_count);
    RUN_CASE(unbound_tcs_is_shared);
    RUN_CASE(bound_tcs_is_kept);
    RUN_CASE(destroy_waits);
    RUN_CASE(destroy_holds_up_other_calls);
    RUN_CASE(destroy_cuts_off_ocalls);
    RUN_CASE(lost_after_fork);
    RUN_CASE(unexpected_crashes);
    RUN_CASE(locks);
#if ON_SIMULATOR
    RUN_CASE(abort_crashes);
    RUN_CASE(losing);
    RUN_CASE(crashing);
    RUN_CASE(starving);
    RUN_CASE(statistics);
    RUN_CASE(delay);
    RUN_CASE(thread_locals);
    RUN_CASE(cycles);
    RUN_CASE(overrun);
#endif
    return 2;
}
