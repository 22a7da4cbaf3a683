#include "words_t.h"

#include <string.h>

#define SLOTS 8192

static struct {
    char word[28];
    uint32_t count;
} table[SLOTS];

/* How often the word has been seen now, or 0 if it cannot be kept. */
uint32_t count(const char *word)
{
    if (!word || strlen(word) >= sizeof table->word)
        return 0;
    size_t hash = 0;
    for (const char *letter = word; *letter; letter++)
        hash = hash * 1000003 + (unsigned char)*letter;
    for (size_t step = 0; step < SLOTS; step++) {
        size_t slot = (hash + step) % SLOTS;
        if (!table[slot].count)
            memcpy(table[slot].word, word, strlen(word) + 1);
        if (strcmp(table[slot].word, word) == 0)
            return ++table[slot].count;
    }
    return 0;
}

uint32_t count_plainly(const char *word)
{
    return count(word);
}

void reset(void)
{
    memset(table, 0, sizeof table);
}
