/* Each argument is a step, such as `touch:1,2,3,4`, on the enclave that `use:N` chose. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pages_u.h"
#include "sgx_urts.h"

static sgx_enclave_id_t eids[4], *eid = eids;
static pthread_barrier_t barrier;
static int n[4];

static void check(int status)
{
    if (status)
        exit(99);
}

void before(void)
{
}

void after(void)
{
}

void meet(void)
{
    pthread_barrier_wait(&barrier);
}

static void *in_thread(void *unused)
{
    check(hold_stack(*eid, n[1]));
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[4];
    pthread_barrier_init(&barrier, NULL, (unsigned)n[0]);
    for (int i = 0; i < n[0]; i++)
        check(pthread_create(&threads[i], NULL, in_thread, NULL));
    for (int i = 0; i < n[0]; i++)
        pthread_join(threads[i], NULL);
}

/* The child shares the enclave's pages until the parent ends. */
static void fork_child(void)
{
    int ends[2];
    char byte;
    check(pipe(ends));
    if (fork() == 0) {
        close(ends[1]);
        exit((int)read(ends[0], &byte, 1));
    }
}

static void on_fault(int number)
{
    _exit(number + 30);
}

static int is(const char *step, const char *name)
{
    return strcspn(step, ":") == strlen(name) && strncmp(step, name, strlen(name)) == 0;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        const char *step = argv[i];
        sscanf(step, "%*[^:]:%d,%d,%d,%d", &n[0], &n[1], &n[2], &n[3]);
        if (is(step, "create")) {
            check(sgx_create_enclave(argv[1], 1, NULL, NULL, eid, NULL));
            check(allocate(*eid));
        } else if (is(step, "use"))
            eid = &eids[n[0]];
        else if (is(step, "destroy"))
            check(sgx_destroy_enclave(*eid));
        else if (is(step, "touch"))
            check(touch(*eid, n[0], n[1], n[2], n[3]));
        else if (is(step, "last"))
            check(last(*eid));
        else if (is(step, "ocalls"))
            check(touch_between_ocalls(*eid, n[0]));
        else if (is(step, "marked"))
            check(marked(*eid, n[0]));
        else if (is(step, "threads"))
            run_threads();
        else if (is(step, "fork"))
            fork_child();
        else if (is(step, "handle"))
            signal(SIGSEGV, on_fault);
        else if (is(step, "crash"))
            printf("crash gave %#x\n", crash(*eid));
        else if (is(step, "fault"))
            *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
        else
            return 98;
    }
    puts("done");
    return 0;
}
