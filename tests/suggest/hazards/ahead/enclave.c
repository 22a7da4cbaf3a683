#include "test_t.h"

#include <stdlib.h>

static unsigned history;
static int bonus, current_level, *place_watched;
static int slots[8] = {3, 1, 4, 1, 5, 9, 2, 6};

unsigned digest(void)
{
    return history;
}

void put(int value)
{
    history = history * 31 + (unsigned)value;
}

void curve(int points)
{
    bonus = points;
}

int grade(int id)
{
    return id % 7 + bonus + slots[id & 7];
}

int slot(int index)
{
    return slots[index];
}

int ratio(int id)
{
    return 1000 / id;
}

int steps(int id)
{
    int taken = 0;
    for (unsigned rest = (unsigned)id; rest != 0; rest -= 2)
        taken++;
    return taken;
}

int checked(int id)
{
    if (id < 0)
        abort();
    return id;
}

int initial(const char *name)
{
    return name[0] + bonus;
}

void card_of(int id, struct card *card)
{
    card->id = id;
    card->points = id + bonus;
}

void label_of(int id, char *label)
{
    label[0] = (char)('a' + id % 26);
}

int split(int id, int *rest)
{
    *rest = id % 3;
    return id / 3;
}

int half(double value)
{
    return (int)(value / 2);
}

size_t some(char *bytes)
{
    bytes[0] = 1;
    return 1;
}

int per_thread(int id)
{
    static _Thread_local int own;
    return own + id;
}

int level(int id)
{
    return current_level + id;
}

void raise_level(void)
{
    current_level++;
}

void watch(int *place)
{
    place_watched = place;
}

int watched(int id)
{
    return *place_watched + id;
}

int take(int id)
{
    put(id);
    return (int)(history % 4) + 1;
}

size_t count(int day)
{
    return day == 5 ? 3000 : (size_t)day;
}

int count_signed(int day)
{
    return day - 1;
}

void list(int day, int *ids, size_t n)
{
    for (size_t i = 0; i < n; i++)
        ids[i] = day + (int)i + bonus;
}

void cards(int day, struct card *cards, short *ranks, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        card_of(day + (int)i, &cards[i]);
        ranks[i] = (short)(n - i);
    }
}

int text(int day, char *bytes, int size)
{
    for (int i = 0; i + 1 < size; i++)
        bytes[i] = (char)('a' + day + i);
    return size;
}

static int sum_of_squares(int n)
{
    int sum = 0;
    for (int i = 0; i < 9 * n; i++) { // fixed ahead
        int square = 0;
        host_square(&square, i);
        sum += square % 5;
    }
    return sum;
}

static int first_large_square(int n)
{
    for (int i = 0; i < 100; i++) {
        int square = 0;
        host_square(&square, i); // refused ahead: nothing-leaks
        if (square > n)
            return i;
    }
    return -1;
}

int run_ocalls(int n)
{
    int sum = sum_of_squares(n);
    return sum + first_large_square(n);
}
