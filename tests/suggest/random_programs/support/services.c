/* What programs call on the other side. Nearly all record, so a lost or moved call shows. */
static int table[8] = {3, 0, 5, 1, 20, 2, 0, 7};
static int counter;

void put(int key, int value)
{
    record(key);
    record(value);
    table[key & 7] = value % 1000;
}
int get(int key)
{
    return table[key & 7];
}
int add(int x, long y)
{
    record(x);
    record(y);
    return (int)((x + y) % 1000);
}
int fresh(void)
{
    record(-1);
    return ++counter % 1000;
}
long long wide(long long x)
{
    record(x);
    return x ^ 1;
}
void emit(int x)
{
    say(x);
}
void bump(int *x)
{
    record(x ? *x : -2);
    if (x)
        *x = *x % 900 + 1;
}
void peek(int *x)
{
    record(-3);
    if (x)
        *x += table[4];
}

void fill(int *xs, size_t n)
{
    record((long long)n);
    for (size_t i = 0; xs && i < n; i++)
        xs[i] += ++counter % 1000;
}

static int total(const int *xs, size_t n)
{
    int all = xs ? 0 : -1;
    for (size_t i = 0; xs && i < n; i++)
        all = (all * 3 + xs[i] % 1000) % 1000;
    record(all);
    return all;
}

int sum(const int *xs, size_t n)
{
    return total(xs, n);
}
int sum_bytes(const int *xs, size_t bytes)
{
    return total(xs, bytes / sizeof *xs);
}

void shift(int *target, const int *source, size_t n)
{
    record((long long)n);
    for (size_t i = 0; i < n; i++)
        target[i] = source[n - 1 - i] % 900 + 1;
}

int measure(const char *text)
{
    int length = 0;
    for (; text && text[length]; length++)
        record(text[length]);
    return text ? length : -1;
}

void shout(char *text)
{
    for (int i = 0; text[i]; i++)
        text[i] = i == 5 ? 0 : text[i] ^ 32;
}
