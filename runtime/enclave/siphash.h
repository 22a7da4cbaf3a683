/* SipHash-2-4, by Aumasson and Bernstein, for messages of whole words. */
#pragma once

#include "base/compiler.h"

BUNDLEGEN_INTERNAL uint64_t bundlegen_siphash_words(const uint64_t key[2],
                                                    const bundlegen_word *words, size_t count);
