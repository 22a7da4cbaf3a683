/* Arguments: `global` or `local`; then `a` or `b` to unload that library, or `twins`. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"
#include "libraries.h"

typedef struct {
    const char *path, *symbol;
    sgx_enclave_id_t eid;
    void *handle;
    const part_functions *functions;
} library;

extern const part_functions main_functions __attribute__((weak));
static library a = {.path = "./liba.so", .symbol = "a_functions"};
static library b = {.path = "./libb.so", .symbol = "b_functions"};
static library *leaving, *staying;
static int scope, is_done;
static pthread_barrier_t both;

static void load(library *each)
{
    CHECK((each->handle = dlopen(each->path, RTLD_NOW | scope)));
    CHECK((each->functions = dlsym(each->handle, each->symbol)));
}

static void use(const library *each)
{
    static int value;
    each->functions->await_workers(each->eid);
    each->functions->write_value(each->eid, ++value);
    CHECK_EQ(each->functions->read_value(each->eid), value);
    CHECK_EQ(each->functions->read_value(each->eid), value);
}

static void *keep_calling(void *unused)
{
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED))
        staying->functions->call(staying->eid);
    return unused;
}

static void *outlive_the_library(void *unused)
{
    leaving->functions->call(leaving->eid);
    staying->functions->call(staying->eid);
    pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
    staying->functions->call(staying->eid);
    return unused;
}

static void fork_and_wait(void)
{
    int status;
    pid_t child = fork();
    if (!child)
        _exit(0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

static void unload_one(void)
{
    pthread_t caller, survivor;
    sgx_enclave_id_t own = &main_functions ? create_enclave("main.signed.so") : 0;
    pthread_barrier_init(&both, NULL, 2);
    use(leaving); /* so it is this library that starts the runtime */
    use(staying);
    CHECK_OK(pthread_create(&caller, NULL, keep_calling, NULL));
    for (int round = 0; round < 3; round++) {
        if (own)
            main_functions.await_workers(own);
        CHECK_OK(pthread_create(&survivor, NULL, outlive_the_library, NULL));
        pthread_barrier_wait(&both);
        use(leaving);
        if (round == 1)
            leaving->functions->destroy(leaving->eid);
        CHECK_OK(dlclose(leaving->handle));
        void *kept = dlopen(leaving->path, RTLD_NOW | RTLD_NOLOAD);
        if (kept)
            dlclose(kept);
        else
            puts("unloaded");
        pthread_barrier_wait(&both);
        CHECK_OK(pthread_join(survivor, NULL));
        fork_and_wait();
        use(staying);
        const part_functions *before = leaving->functions;
        if (round < 2)
            load(leaving);
        /* The SDK keeps an enclave's first table of ocalls, so that must not have moved. */
        if (round == 1 || leaving->functions != before)
            leaving->eid = create_enclave(leaving == &a ? "a.signed.so" : "b.signed.so");
    }
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    CHECK_OK(pthread_join(caller, NULL));
    use(staying);
}

/* Two libraries with stubs for one enclave. */
static void use_twins(void)
{
    library twin = a;
    twin.path = "./libtwin.so";
    load(&twin);
    for (int round = 0; round < 2; round++) {
        use(&a);
        twin.functions->write_value(a.eid, -1);
        CHECK_EQ(a.functions->read_value(a.eid), -1);
        twin.functions->call(a.eid);
        a.functions->write_value(a.eid, -2);
        CHECK_EQ(twin.functions->read_value(a.eid), -2);
    }
    CHECK_OK(dlclose(twin.handle));
    use(&a);
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    a.eid = create_enclave("a.signed.so");
    b.eid = create_enclave("b.signed.so");
    load(&a);
    load(&b);
    leaving = argv[2][0] == 'a' ? &a : &b;
    staying = argv[2][0] == 'a' ? &b : &a;
    if (strcmp(argv[2], "twins") == 0)
        use_twins();
    else
        unload_one();
}
