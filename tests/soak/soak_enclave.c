#include "soak_t.h"

static struct {
    _Alignas(64) uint64_t tally, note;
} threads[8];

uint64_t bump(int thread)
{
    return ++threads[thread].tally;
}
uint64_t bump_plainly(int thread)
{
    return bump(thread);
}
uint64_t note_of(int thread)
{
    return threads[thread].note;
}
void set_note(int thread, uint64_t note)
{
    threads[thread].note = note;
}

uint64_t bump_by(const uint8_t *amounts, size_t n, int thread)
{
    return threads[thread].tally += amounts[n - 1];
}

uint64_t bump_outside(int thread)
{
    uint64_t one = 0;
    host_one(&one);
    return threads[thread].tally += one;
}
