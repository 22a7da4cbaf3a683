#include <string.h>

#include "check.h"
#include "deferral_t.h"

static char bytes[100000];
static int next_number;

static void submit(int number)
{
    bundlegen_stream *stream;
    CHECK_OK(bundlegen_stream_open(&stream));
    CHECK_OK(marked_async(stream, NULL, number));
    CHECK_OK(bundlegen_stream_close(stream));
}

/* Gives the next number. The host expects each number once, and in order. */
static int step(char letter, int number)
{
    char text[] = {(char)('a' + number % 26), 0};
    struct message message = {sizeof text, text};
    int numbers[] = {number, number + 1};
    switch (letter) {
    case 'd':
        CHECK_OK(later(text, number));
        text[0] = '?'; /* the call has its own copy */
        break;
    case 'D':
        for (int i = 0; i < 3000; i++)
            number = step('d', number);
        return number;
    case 'k':
    case 'K':
        CHECK_OK(later_bytes(bytes, letter == 'k' ? 30000 : sizeof bytes, number));
        break;
    case 'e':
        CHECK_OK(later_deep(&message, number));
        break;
    case 'p':
        CHECK_OK(plain(number));
        break;
    case 'i':
        CHECK_OK(intels(number));
        break;
    case 'm':
        CHECK_OK(marked(number));
        break;
    case 's':
        submit(number);
        break;
    case 'b':
        CHECK_OK(marked_batch(2, NULL, BUNDLEGEN_EACH(numbers)));
        return number + 2;
    case 'B':
        CHECK_OK(both(number));
        return number + 2;
    case 'n':
        CHECK_OK(nest(number));
        return number + 5;
    case 'f':
        CHECK_OK(bundlegen_flush_deferred());
        return number;
    case 'x':
        next_number = number;
        return number;
    case '!':
        CHECK_EQ(later_bytes(bytes, SIZE_MAX, number), SGX_ERROR_INVALID_PARAMETER);
        return number;
    default:
        abort();
    }
    return number + 1;
}

void play(const char *script, int first)
{
    for (; *script; script++)
        first = step(*script, first);
}

void play_plainly(const char *script, int first)
{
    play(script, first);
}

void play_nested(const char *script, int first)
{
    play(script, first);
}

void play_on(void)
{
    play("pddx", next_number);
}
