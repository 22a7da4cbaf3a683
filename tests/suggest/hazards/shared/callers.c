#include "hazard.h"

#include <pthread.h>

static void *show_digest(void *unused)
{
    unsigned seen = 0;
    digest(eid, &seen);
    printf("a thread sees %u\n", seen);
    return unused;
}

void another_thread_looks(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put(eid, i); // refused lazy: one-thread
        putchar('.');
    }
    pthread_t thread;
    pthread_create(&thread, NULL, show_digest, NULL);
    pthread_join(thread, NULL);
}

void another_thread_may_enter(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        add(eid, NULL, i);
        putchar('.');
        total(eid, &value); // refused prefetch: one-thread
        printf("%d\n", value);
    }
}
