/* The least time in which one thread can have another answer it. */
#ifndef FLOOR_H
#define FLOOR_H

typedef struct {
    double bare; /* nanoseconds for a round trip of one cache line */
    double safe; /* the same with a claim, a fence and an indirect call on the answering side */
} floors;

/* On the first two CPUs that the process had at its first call. */
floors measure_floors(void);

#endif
