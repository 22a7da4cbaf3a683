/* One ocall, and streams in both directions. */
#include "measure.h"

#define IN_FLIGHT 64

int host_add(int a, int b)
{
    return a + b;
}

int host_add_ordinary(int a, int b)
{
    return a + b;
}

int host_add_intels(int a, int b)
{
    return a + b;
}

/* Each operation is this many ocalls, which hides the ecall around them. */
#define OCALLS 1024

static void ocalls(size_t count, size_t way)
{
    int is_wrong = 1;
    OK(make_ocalls(eid, &is_wrong, (enum way)way,
                   count * (way == STREAMED ? OCALLS / IN_FLIGHT : OCALLS)));
    insist(!is_wrong, "the sums");
}

static void ecalls_with_an_ocall(size_t count, size_t way)
{
    for (int is_wrong = 1; count--;) {
        OK(make_one_ocall(eid, &is_wrong, (enum way)way));
        insist(!is_wrong, "the sum");
    }
}

/* Each of these lends the caller's signal mask to a host worker, and takes it back. */
static void ordinary_ecalls_with_an_ocall(size_t count, size_t way)
{
    for (int is_wrong = 1; count--;)
        OK(make_ocalls(eid, &is_wrong, (enum way)way, 1));
}

static bundlegen_stream *stream;

static void streamed_ecalls(size_t count, size_t calls)
{
    int sums[IN_FLIGHT];
    while (count--) {
        for (size_t i = 0; i < calls; i++)
            add_async(stream, NULL, &sums[i], (int)i, 1);
        OK(bundlegen_stream_drain(stream));
    }
}

static void intels(void)
{
    measure("ocall/Intel's switchless", ocalls, INTELS, OCALLS);
}

void bench_ocalls(void)
{
    measure("ocall/ordinary", ocalls, ORDINARY, OCALLS);
    measure("ocall/marked", ocalls, MARKED, OCALLS);
    measure("ecall with an ocall/both ordinary", ordinary_ecalls_with_an_ocall, ORDINARY, 1);
    measure("ecall with an ocall/ocall marked", ordinary_ecalls_with_an_ocall, MARKED, 1);
    measure("ecall with an ocall/ecall marked", ecalls_with_an_ocall, ORDINARY, 1);
    measure("ecall with an ocall/both marked", ecalls_with_an_ocall, MARKED, 1);
    measure("64 in flight, each/ocall", ocalls, STREAMED, OCALLS);
    OK(bundlegen_stream_open(eid, &stream));
    measure("64 in flight, each/ecall", streamed_ecalls, IN_FLIGHT, IN_FLIGHT);
    OK(bundlegen_stream_close(stream));
    with_intels_workers(0, intels);
}
