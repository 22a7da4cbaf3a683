#include <stdbool.h>

#define TOP 3

typedef struct {
    int first;
    int second;
} pair_t;
