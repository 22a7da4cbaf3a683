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

} // namespace

extern "C" {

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
