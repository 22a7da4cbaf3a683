#include "exitless_t.h"

#include <string.h>

#include "check.h"
#include "exitless.h"

static long digits;

int private_one(void)
{
    return 1;
}
int add(int a, int b)
{
    return a + b;
}
long append(int digit)
{
    return digits = (digits * 10 + digit) % 1000000007;
}
long append_directly(int digit)
{
    return append(digit);
}
int upper(char *text)
{
    return text[0] &= ~32;
}
int announce(int x)
{
    return (int)host_print(x);
}
void grow(struct blob *blob, size_t n)
{
    blob->values[0]++, blob->n = n;
}

uint64_t sum(const uint8_t *data, size_t n)
{
    uint64_t total = 0;
    while (n--)
        total += data[n];
    return total;
}

struct wide reverse(struct wide w)
{
    return (struct wide){{w.parts[8], [8] = w.parts[0]}};
}

static void values_and_errno(void)
{
    int x;
    struct wide w = {{1, [8] = 9}};
    errno = 5;
    CHECK_OK(host_add(&x, 1, 2));
    CHECK_OK(host_spoil_errno());
    CHECK(x == 3 && errno == 5);
    CHECK_OK(host_fail(&x, 44));
    CHECK(x == -1 && errno == 44);
    CHECK_OK(host_reverse(&w, w));
    CHECK(w.parts[0] == 9 && w.parts[8] == 1);

    int values[] = {10, 20};
    CHECK_OK(host_steps(&x, 0, values, 2, 1));
    CHECK(x == 21 && errno == 44);
    CHECK_OK(host_steps(&x, 33, values, 2, 0));
    CHECK(x == 11 && errno == 33);
    CHECK_EQ(host_steps(&x, 0, values, 2, 2), BUNDLEGEN_ERROR_CHECK_FAILED);
}

static void buffers(void)
{
    const size_t sizes[] = {0, 1, 13, 4096, 200000, 16 << 20};
    uint8_t *data = calloc(1, (16 << 20) + 5);
    for (int i = 0, is_aligned; i < 6; i++) {
        memset(data + 3, 1, sizes[i]);
        CHECK_OK(host_edit(&is_aligned, data + 3, sizes[i]));
        CHECK(is_aligned && data[2] == 0 && sum(data, sizes[i] + 5) == 2 * sizes[i]);
    }
    free(data);
}

static void distrust(void)
{
    uint8_t data[12];
    int x, values[2] = {1, 2};
    char text[8] = "abc\0zzz";
    memset(data, 9, sizeof data);
    CHECK_OK(host_edit(&x, data, 12));
    CHECK_OK(host_peek(&x, data, 8, 3));
    CHECK(data[2] == 1 && data[3] == 10);
    CHECK_OK(host_peek(&x, data, 8, 1000));
    CHECK(data[7] == 1 && data[8] == 10);
    CHECK_OK(host_unterminate(text));
    CHECK_OK(memcmp(text, "xxx\0zzz", 8));
    CHECK_EQ(host_edit(&x, data, SIZE_MAX), SGX_ERROR_INVALID_PARAMETER);

    struct blob blob = {2, values};
    CHECK_EQ(host_meddle(&blob, GROW), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(host_meddle(&blob, REDIRECT), SGX_ERROR_INVALID_PARAMETER);
    CHECK(blob.n == 2 && blob.values == values && values[0] == 1);
    CHECK_OK(host_meddle(&blob, SHRINK));
    CHECK(blob.n == 1 && blob.values == values && values[0] == 7 && values[1] == 2);
}

static void allow_lists(void)
{
    int status;
    for (int which = 0; which < 2; which++) {
        CHECK_OK(host_call_back(&status, which));
        CHECK_EQ(status, SGX_ERROR_ECALL_NOT_ALLOWED);
        CHECK_OK(host_call_back_allowed(&status, which));
        CHECK_EQ(status, which ? SGX_ERROR_ECALL_NOT_ALLOWED : SGX_SUCCESS);
        CHECK_OK(host_bundled_call_back(&status, which));
        CHECK_EQ(status, which ? SGX_ERROR_ECALL_NOT_ALLOWED : SGX_SUCCESS);
    }
}

static void batches(void)
{
    static int xs[1001];
    const int one = 1, none = 0;
    size_t done, two = 2, indexes[] = {0, 1, 2, 0};
    CHECK_OK(
        host_add_batch(1000, &done, BUNDLEGEN_EACH(xs), BUNDLEGEN_EACH(xs), BUNDLEGEN_SAME(&one)));
    CHECK(done == 1000 && xs[999] == 1 && xs[1000] == 0);
    CHECK_OK(host_add_batch(20, &done, BUNDLEGEN_EACH(xs + 1), BUNDLEGEN_EACH(xs),
                            BUNDLEGEN_SAME(&one)));
    CHECK_EQ(xs[20], 21);
    uint8_t bytes[2] = {0};
    CHECK_OK(
        host_edit_batch(5, &done, BUNDLEGEN_DISCARD, BUNDLEGEN_SAME(bytes), BUNDLEGEN_SAME(&two)));
    CHECK_EQ(bytes[1], 5);
    int results[4] = {0};
    CHECK_EQ(host_steps_batch(4, &done, BUNDLEGEN_EACH(results), BUNDLEGEN_SAME(&none),
                              BUNDLEGEN_SAME(xs), BUNDLEGEN_SAME(&two), BUNDLEGEN_EACH(indexes)),
             BUNDLEGEN_ERROR_CHECK_FAILED);
    CHECK(done == 2 && results[1] == 3 && results[3] == 0);
}

static void streams(void)
{
    int sums[1000];
    uint8_t bytes[3] = {1, 2, 3}, *large = calloc(1, 300000);
    bundlegen_stream *stream;
    bundlegen_future failing, editing;
    CHECK_OK(bundlegen_stream_open(&stream));
    CHECK_OK(host_fail_async(stream, &failing, NULL, 12));
    CHECK_OK(host_edit_async(stream, &editing, NULL, bytes, 3));
    CHECK_OK(host_edit_async(stream, NULL, NULL, large, 300000));
    for (int i = 0; i < 1000; i++)
        CHECK_OK(host_add_async(stream, NULL, &sums[i], i, 1));
    CHECK_OK(bundlegen_wait(&failing));
    CHECK_EQ(errno, 12);
    while (bundlegen_poll(&editing) == BUNDLEGEN_PENDING)
        ;
    CHECK_OK(bundlegen_stream_close(stream));
    CHECK(bytes[2] == 4 && sums[999] == 1000 && large[299999] == 1);
    free(large);
}

int inside(int which)
{
    static void (*const checks[])(void) = {values_and_errno, buffers, distrust,
                                           allow_lists,      batches, streams};
    int own = 0, other = 0, total = 0;
    bundlegen_stream *stream;
    if (which <= STREAMS)
        checks[which]();
    if (which == THREADS)
        for (int i = 0; i < 500; i++) {
            CHECK_OK(host_thread_plainly(&own));
            CHECK_OK(host_thread(&other));
            total += own != other;
        }
    if (which == COUNT)
        for (int i = 0; i < 2000; i++)
            CHECK_OK(host_add(&total, total, 1));
    if (which == BLOCK || which == UNBLOCK)
        CHECK_OK(host_block(which == UNBLOCK));
    if (which == LEAVE_PENDING && bundlegen_stream_open(&stream) == SGX_SUCCESS)
        for (int i = 0; i < 3; i++)
            host_print_async(stream, NULL, i);
    return total;
}
