#include "hazard.h"

namespace
{
struct Ids {
    int last;
    int operator()()
    {
        return ++last;
    }
    Ids &operator+=(int step)
    {
        last += step;
        return *this;
    }
};

struct Cursor {
    const int *at;
    int operator*() const
    {
        return *at;
    }
    void operator++()
    {
        ++at;
    }
};

struct Increment {
    int &target;
    ~Increment()
    {
        target++;
    }
};

int issued;

int fresh()
{
    return ++issued;
}
void issue(int = fresh())
{
}

template <typename Number> void put_both(Number v)
{
    put(eid, int(v)); // refused merge: own-source
    put(eid, 2);
}
} // namespace

extern "C" {
void call_operator(int n)
{
    Ids ids{0};
    for (int i = 0; i < n; i++)
        put(eid, ids()); // refused batch: no-other-work
}

void iterator(int n)
{
    const int values[] = {n, 9};
    Cursor cursor{values};
    put(eid, *cursor); // fixed merge
    ++cursor;
    put(eid, *cursor);
}

void compound_operator(int n)
{
    Ids ids{1};
    put(eid, ids.last); // fixed merge
    ids += n;
    put(eid, ids.last);
}

void destructor_between(int n)
{
    put(eid, n); // no hint
    {
        Increment increment{n};
    }
    put(eid, n);
}

void default_argument(int n)
{
    put(eid, issued); // fixed merge
    issue();
    put(eid, issued);
}

void instances(int n)
{
    put_both(n); // no hint
    puts("and");
    put_both(n * 0.5);
}
}
