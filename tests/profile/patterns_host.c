#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"
#include "patterns_u.h"

enum { CRASH, KILL, EXIT, HANG, END_THREAD };

static sgx_enclave_id_t eid;

static void add_times(int times)
{
    for (int i = 0, sum; i < times; i++) {
        CHECK_OK(add(eid, &sum, i, 1));
        CHECK_EQ(sum, i + 1);
    }
}

void host_allocate(size_t size)
{
}

void host_reenter(int depth)
{
    CHECK_OK(callback(eid, depth));
}

void host_leave(int how)
{
    if (how == CRASH)
        abort();
    if (how == KILL)
        raise(SIGKILL);
    if (how == EXIT)
        _exit(7);
    if (how == END_THREAD)
        pthread_exit(NULL);
    puts("ready");
    fflush(stdout);
    sleep(50);
}

static void identical(void)
{
    add_times(5000);
}

static void different(void)
{
    size_t length;
    for (int i = 0; i < 1000; i++) {
        CHECK_OK(measure(eid, &length, "abc"));
        CHECK_OK(store(eid, "abc", length));
    }
}

static void nested(void)
{
    for (int i = 0; i < 100; i++)
        CHECK_OK(allocate_then_work(eid));
}

static void synchronising(void)
{
    CHECK_OK(nap(eid, 200));
}

static void well_designed(void)
{
    add_times(1);
    for (int i = 0; i < 100; i++)
        CHECK_OK(work(eid));
}

static void reentering(void)
{
    for (int i = 0; i < 3; i++)
        CHECK_OK(work_then_call_back(eid));
}

static void deep(void)
{
    CHECK_OK(callback(eid, 70));
    add_times(1);
}

static void *add_on_thread(void *unused)
{
    add_times(1500);
    return NULL;
}

static void threads(void)
{
    for (int round = 0; round < 4; round++) {
        pthread_t ids[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&ids[i], NULL, add_on_thread, NULL);
        for (int i = 0; i < 3; i++)
            pthread_join(ids[i], NULL);
    }
}

static void *sleep_on_thread(void *unused)
{
    printf("%d\n", gettid());
    CHECK_OK(await_signal(eid));
    return NULL;
}

static void waking(void)
{
    pthread_t sleeper;
    printf("%d\n", gettid());
    pthread_create(&sleeper, NULL, sleep_on_thread, NULL);
    for (int has_woken = 0; !has_woken; usleep(1000))
        CHECK_OK(signal_waiter(eid, &has_woken));
    pthread_join(sleeper, NULL);
}

static void forking(void)
{
    int status;
    add_times(10);
    if (!fork()) {
        eid = create_enclave(ENCLAVE_PATH);
        add_times(5000);
        _exit(0);
    }
    wait(&status);
    CHECK_EQ(status, 0);
    add_times(20);
}

static void *end_in_ocall(void *unused)
{
    leave(eid, END_THREAD);
    return NULL;
}

static void ending_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, end_in_ocall, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, add_on_thread, NULL);
    pthread_join(thread, NULL);
}

/* As on a full disk, the buffer cannot be flushed. */
static void without_room(void)
{
    add_times(1);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
    errno = EDOM;
    add_times(9999);
    CHECK_EQ(errno, EDOM);
}

static void failing(void)
{
    int sum;
    CHECK_EQ(add(eid + 1000, &sum, 1, 2), SGX_ERROR_INVALID_ENCLAVE_ID);
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    eid = create_enclave(ENCLAVE_PATH);
    RUN_CASE(identical);
    RUN_CASE(different);
    RUN_CASE(nested);
    RUN_CASE(synchronising);
    RUN_CASE(well_designed);
    RUN_CASE(reentering);
    RUN_CASE(deep);
    RUN_CASE(threads);
    RUN_CASE(waking);
    RUN_CASE(forking);
    RUN_CASE(ending_a_thread);
    RUN_CASE(without_room);
    RUN_CASE(failing);
    add_times(5000);
    return leave(eid, atoi(argv[1]));
}
