// C++: containers, references, methods, lambdas and destructors.
#include <cstdio>
#include <mutex>
#include <vector>

#include "store_u.h"

extern "C" sgx_enclave_id_t store;

namespace
{
struct Table {
    sgx_enclave_id_t eid;
    void set(int key, int value)
    {
        put(eid, key, value);
    }
};
std::mutex mutex;
} // namespace

static int checked_add(int a, int b)
{
    int total = 0;
    sgx_status_t status = add(store, &total, a, b);
    if (status != SGX_SUCCESS) {
        total = -1;
        goto out;
    }
out:
    return total;
}

extern "C" {
// expect: batch add, fixed
void vectors(int n)
{
    std::vector<int> xs(static_cast<size_t>(n) + 1, 4), ys(xs.size());
    for (size_t i = 0; i < ys.size(); ++i)
        add(store, &ys[i], xs[i], n);
    std::printf("%d %d\n", ys.front(), ys.back());
}

// expect: merge add add, fixed
void exit_label(int n)
{
    const auto first = checked_add(n, 1);
    const auto second = checked_add(first, first);
    std::printf("%d\n", second);
}

// expect: merge put put, fixed
void methods(int n)
{
    Table table{store};
    table.set(n, 1);
    table.set(n + 1, 2);
}

// expect: batch put, "gather"
void ranged(int n)
{
    for (int key : {1, 2, 3})
        put(store, key, n);
}

// expect: nothing
void two_objects(int n)
{
    Table one{store}, another{0};
    one.set(n, 1);
    another.set(n, 2);
}

// expect: nothing
void guard_between(int n)
{
    put(store, n, 1);
    std::lock_guard<std::mutex> guard(mutex);
    put(store, n, 2);
}

// expect: outline put put, fixed
void written_by_reference(int n)
{
    int key = n;
    int &alias = key;
    put(store, n, 1);
    alias++;
    put(store, key, 2);
}
}
