#include "hazard.h"

void local_hides_the_bundle(int n)
{
    int ecall_local_hides_the_bundle = n;
    put(eid, ecall_local_hides_the_bundle); // refused merge: compiles
    flush(eid);
}

void beside_it(int n)
{
    flush(eid); // fixed merge
    put(eid, n);
}
