// Helpers in a namespace and in a class, and objects from `new`.
#include "hazard.h"

namespace
{

struct Entry {
    int key, value;
    Entry *previous;
};
Entry *newest;

void enlist(Entry &entry)
{
    entry.previous = newest;
    newest = &entry;
    next(eid, &entry.value, entry.key);
}

class Ledger
{
  public:
    int post(const Entry *entry)
    {
        put(eid, entry->key, entry->value);
        return ++posted;
    }

  private:
    int posted = 0;
};

int changes;

int advance(int key)
{
    int count = 0;
    next(eid, &count, key);
    return count;
}

int store(short key)
{
    int count = 0;
    changes++;
    next(eid, &count, key);
    return count + changes;
}
int store(int key, int value)
{
    changes += 10;
    put(eid, key, value);
    return changes;
}

void sign(int key)
{
    changes++;
    put(eid, key, 3);
    puts(__PRETTY_FUNCTION__);
}

void say_where(const char *function = __builtin_FUNCTION())
{
    puts(function);
}
void locate(int key)
{
    changes++;
    put(eid, key, 3);
    say_where();
}

} // namespace

extern "C" {

void overloads(int n)
{
    put(eid, n, 1);
    printf("%d\n", store(n)); // refused merge: results-can-wait
    put(eid, n, 1);
    printf("%d\n", store(n, 2)); // refused merge: results-can-wait
}

void prints_its_parameters(int n)
{
    put(eid, n, 1);
    sign(n); // refused merge: editable-helpers
}

void names_itself_by_a_default_argument(int n)
{
    put(eid, n, 1);
    locate(n); // refused merge: editable-helpers
    locate(n);
}

void body_without_braces(int n)
{
    const int keys[] = {1, n};
    for (int key : keys)
        put(eid, key, advance(key)); // fixed merge
}

void with_objects(int n)
{
    Ledger ledger;
    put(eid, n, 6); // fixed merge
    Entry *entry = new Entry{n, 0, nullptr};
    enlist(*entry);
    int posted = ledger.post(entry);
    printf("%d %d\n", posted, entry->value);
    printf("%d\n", ledger.post(entry));
}
}
