#include "enclave/siphash.h"

BUNDLEGEN_INLINE uint64_t bundlegen_siphash_rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

BUNDLEGEN_INLINE void bundlegen_siphash_round(uint64_t *v)
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = bundlegen_siphash_rotate(v[1], 13) ^ v[0];
    v[3] = bundlegen_siphash_rotate(v[3], 16) ^ v[2];
    v[0] = bundlegen_siphash_rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = bundlegen_siphash_rotate(v[1], 17) ^ v[2];
    v[3] = bundlegen_siphash_rotate(v[3], 21) ^ v[0];
    v[2] = bundlegen_siphash_rotate(v[2], 32);
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_siphash_words(const uint64_t key[2],
                                                    const bundlegen_word *words, size_t count)
{
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
                     key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U};
    for (size_t i = 0; i <= count; i++) {
        uint64_t block = i < count ? words[i] : (uint64_t)(8 * count) << 56;
        v[3] ^= block;
        bundlegen_siphash_round(v);
        bundlegen_siphash_round(v);
        v[0] ^= block;
    }
    v[2] ^= 0xff;
    for (int i = 0; i < 4; i++)
        bundlegen_siphash_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
