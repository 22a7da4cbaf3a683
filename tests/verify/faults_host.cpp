/* Runs the cases that its arguments name. Most depend on something that a mark changes. */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#include "faults_u.h"
#include "sgx_urts.h"

static sgx_enclave_id_t eid;
static thread_local int current_tenant;

int tenant(void)
{
    return current_tenant;
}
void throws(void)
{
    throw 7;
}
void harmless(void)
{
}
void fill_cell(int *cell)
{
    ++*cell;
}
void say(int number)
{
    printf("said %d\n", number);
}
int ticket(void)
{
    static int last;
    return ++last;
}
int page_size(void)
{
    return 4096;
}
int greet(void)
{
    return puts("hello") >= 0;
}

template <typename Stub, typename... Arguments> static int call(Stub stub, Arguments... arguments)
{
    int result = -1;
    if (stub(eid, &result, arguments...) != SGX_SUCCESS)
        exit(9);
    return result;
}

static void timed(int calls)
{
    auto start = std::chrono::steady_clock::now();
    int sum = 0;
    for (int i = 0; i < calls; i++)
        sum = call(add, sum, 1);
    std::chrono::duration<double, std::milli> ms = std::chrono::steady_clock::now() - start;
    printf("sum %d took %d ms, %.0f calls/s\n", sum, (int)ms.count(), 1000 * calls / ms.count());
    printf("spent=%4d pid %d at %p\n", (int)ms.count(), getpid(), (void *)&sum);
}

static void threads()
{
    std::vector<std::thread> all;
    for (int t = 1; t < 4; t++)
        all.emplace_back([t] {
            for (int i = 0; i < 20; i++)
                printf("thread %d has %d\n", t, call(add, 100 * t, i));
        });
    for (auto &each : all)
        each.join();
}

static void run_case(const std::string &name)
{
    if (name == "clean") {
        timed(300);
        call_host(eid, 0);
        printf("%d %d %d %d\n", call(negate, 1), call(square, 3), call(square, 3), call(stays));
    } else if (name == "threads") {
        threads();
    } else if (name == "local") {
        set_local(eid, 5);
        printf("local %d after %ld us\n", call(get_local), (long)clock());
    } else if (name == "counter") {
        for (int i = 0; i < 4; i++)
            printf("count %d\n", call(count_local));
    } else if (name == "self") {
        fprintf(stderr, "same %d\n", call(is_same_thread));
    } else if (name == "either") {
        printf("either %d\n", call(is_same_thread) | call(is_still_same_thread));
    } else if (name == "bundle") {
        printf("twice %d\n", call(same_thread_twice));
    } else if (name == "cached_self") {
        printf("same %d\n", call(cached_same_thread));
    } else if (name == "mutex") {
        call(lock);
        if (call(unlock))
            exit(3);
    } else if (name == "tenant") {
        current_tenant = 4;
        printf("tenant %d\n", call(ask_tenant));
    } else if (name == "throw") {
        try {
            call_host(eid, 1);
        } catch (int) {
            fflush(stdout);
            _exit(0); /* the enclave was left in the middle of a call */
        }
    } else if (name == "stale") {
        for (int i = 0; i < 500; i++) {
            set_value(eid, i);
            call(get_value);
        }
    } else if (name == "effect") {
        call(counted, 1);
        call(counted, 1);
        printf("calls %d\n", call(count));
    } else if (name == "sound_ocalls") {
        call(ask_host, 0, nullptr);
    } else if (name == "lazy") {
        static int cell;
        add_to_count(eid, 2);
        fill_lazily(eid, &cell);
        printf("cell %d\n", cell);
        printf("calls %d\n", call(count));
    } else if (name == "late") {
        int cell = 0;
        printf("cell %d\n", call(ask_host, 1, &cell));
    } else if (name == "stale_ocall") {
        call(ask_host, 2, nullptr);
    } else if (name == "ocall_effect") {
        call(ask_host, 3, nullptr);
    } else if (name == "one_miss") {
        call(square, 2);
    } else if (name == "hang") {
        while (!call(is_same_thread))
            pause();
    } else if (name == "slow") {
        int is_same = call(is_same_thread);
        for (int i = 0; i < 20000; i++) {
            call(stays);
            if (!is_same && i % 64 == 0)
                usleep(20000);
        }
    } else if (name == "endless") {
        for (int i = 0; i < 300; i++)
            call(stays);
        for (int is_same = call(is_same_thread); !is_same;)
            call(stays);
    } else if (name == "crash") {
        if (!call(is_same_thread))
            abort();
    } else if (name == "input") {
        int number;
        if (scanf("%d", &number) != 1)
            exit(4);
        printf("read %d\n", number * call(is_same_thread));
    } else {
        exit(8);
    }
}

int main(int argc, char **argv)
{
    if (sgx_create_enclave(ENCLAVE_PATH, 1, NULL, NULL, &eid, NULL) || remember_thread(eid))
        return 9;
    for (int i = 1; i < argc; i++)
        run_case(argv[i]);
    return sgx_destroy_enclave(eid) != SGX_SUCCESS;
}
