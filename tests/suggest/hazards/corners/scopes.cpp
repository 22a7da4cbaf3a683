/* Names and types that C++ resolves by their place. */
#include "hazard.h"

#include <iostream>

int most = 7;

struct Job {
    int most = 90;
    void run();
};

void Job::run()
{
    put(eid, 1, ::most); // fixed merge
    put(eid, 2, most);
}

namespace db
{
enum { DEFAULT = 3 };
static bool store(int key, int value = DEFAULT)
{
    return put(eid, key, value) == SGX_SUCCESS;
}
} // namespace db
enum { DEFAULT = 40 };

struct Statistics {
    mutable int calls;
};
static const Statistics statistics = {1};

extern "C" {

void member_named_like_a_global(int n)
{
    Job{n}.run(); // no hint
}

void default_argument_and_bool(int n)
{
    auto first = db::store(n); // fixed merge
    auto second = db::store(2);
    std::cout << std::boolalpha << first << second << std::endl;
}

void mutable_member(int n)
{
    put(eid, 1, 1); // fixed merge
    statistics.calls = n;
    put(eid, 2, statistics.calls);
}
}
