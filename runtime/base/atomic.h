/* Atomic operations on our own memory. Each acquire and release names its partner where it is used.
 */
#pragma once

#define BUNDLEGEN_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define BUNDLEGEN_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define BUNDLEGEN_ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_RELAXED)
/* For a counter that has one writer at a time. */
#define BUNDLEGEN_INCREMENT(place) BUNDLEGEN_STORE(place, BUNDLEGEN_LOAD(place) + 1)

#define BUNDLEGEN_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define BUNDLEGEN_RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
/* Stores the value, and gives the one that was there. */
#define BUNDLEGEN_ACQUIRE_EXCHANGE(place, value)                                                   \
    __atomic_exchange_n(&(place), value, __ATOMIC_ACQUIRE)
