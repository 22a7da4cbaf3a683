#include <stdint.h>

#define MOST 8

struct pair {
    int key;
    long value;
};

struct sided {
#ifdef IN_HOST
    long tag;
#else
    short tag;
#endif
    int value;
};
