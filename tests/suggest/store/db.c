#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "db.h"
#include "sgx_urts.h"
#include "store_u.h"

sgx_enclave_id_t store;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

#define MUST(call)                                                                                 \
    do {                                                                                           \
        sgx_status_t status = (call);                                                              \
        if (status != SGX_SUCCESS) {                                                               \
            printf("fatal %x\n", status);                                                          \
            exit(0);                                                                               \
        }                                                                                          \
    } while (0)

void db_open(void)
{
    if (!store)
        MUST(sgx_create_enclave(getenv("STORE"), 1, NULL, NULL, &store, NULL));
}

void db_put(int value, int key)
{
    db_open();
    MUST(put(store, key, value));
}

int db_get(int key)
{
    int value;
    db_open();
    MUST(get(store, &value, key));
    return value;
}

int db_add(int a, int b)
{
    int total = 0;
    if (add(store, &total, a, b) != SGX_SUCCESS)
        return -1;
    return total;
}

int db_try_put(int key, int value)
{
    sgx_status_t status = put(store, key, value);
    if (status != SGX_SUCCESS)
        return 0;
    return 1;
}

int db_lookup(int key)
{
    return db_get(key);
}

void db_put_logged(int key, int value)
{
    printf("put %d\n", key);
    put(store, key, value);
}

void db_put_locked(int key, int value)
{
    pthread_mutex_lock(&mutex);
    put(store, key, value);
    pthread_mutex_unlock(&mutex);
}
