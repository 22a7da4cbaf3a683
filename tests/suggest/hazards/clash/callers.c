#include "hazard.h"

void local_hides_the_bundle(int n)
{
    int put_flush = n;
    put(eid, put_flush); // refused merge: compiles
    flush(eid);
}

void beside_it(int n)
{
    flush(eid); // fixed merge
    put(eid, n);
}
