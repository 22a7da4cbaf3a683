#include "hazard.h"

#include <pthread.h>

static void *prepare(void *unused)
{
    set_ready(eid);
    return unused;
}

void waits_for_a_thread(int n)
{
    pthread_t thread;
    int ready = 0;
    pthread_create(&thread, NULL, prepare, NULL);
    while (!ready) // refused outline: no-waiting
        is_ready(eid, &ready);
    pthread_join(thread, NULL);
    printf("%d\n", n);
}
