#ifndef MERGING_H
#define MERGING_H

#define LIMIT 1000

typedef struct {
    int halves[2];
} pair_t;

#endif
