#include <stdlib.h>
#include <string.h>

#include "bench_t.h"

#define IN_FLIGHT 64

int xs[4096], ys[4096];

void add_in_loop(size_t rounds, size_t length)
{
    while (rounds--)
        for (size_t i = 0; i < length; i++)
            ys[i] = add(xs[i], 1);
}

static int stream_ocalls(size_t count)
{
    bundlegen_stream *stream;
    int sums[IN_FLIGHT];
    sgx_status_t status = bundlegen_stream_open(&stream);
    while (count-- && !status) {
        for (int i = 0; i < IN_FLIGHT; i++)
            host_add_async(stream, NULL, &sums[i], i, 1);
        status = bundlegen_stream_drain(stream);
    }
    return status || bundlegen_stream_close(stream) || sums[IN_FLIGHT - 1] != IN_FLIGHT;
}

/* Gives 0 if every call gave the right sum. */
int make_ocalls(enum way way, size_t count)
{
    sgx_status_t (*const calls[])(int *, int, int) = {host_add_ordinary, host_add, host_add_intels};
    if (way == STREAMED)
        return stream_ocalls(count);
    int sum = 0;
    for (size_t i = 0; i < count; i++)
        calls[way](&sum, sum, 1);
    return sum != (int)count;
}

int make_one_ocall(enum way way)
{
    return make_ocalls(way, 1);
}

static _Alignas(64) uint8_t buffer[1 << 20];

void send_buffers(enum way way, size_t count, size_t size)
{
    int result;
    for (size_t i = 0; i < count; i++)
        if ((way ? host_read : host_read_ordinary)(&result, memset(buffer, (int)i, size), size))
            abort();
}

void fetch_buffers(enum way way, size_t count, size_t size)
{
    while (count--)
        if ((way ? host_fill : host_fill_ordinary)(buffer, size) || !buffer[size - 1])
            abort();
}
