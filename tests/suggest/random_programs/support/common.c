int g;
const char *last_text = "";
static unsigned long long digest;

void record(long long x)
{
    digest = digest * 1000003 + (unsigned long long)x + 1;
}

void show(int a, int b, int c, int e, int s, long long v, long long u)
{
    long long all[] = {a, b, c, e, s, v, u, g};
    for (int i = 0; i < 8; i++)
        note(all[i]);
    note_text(last_text);
}

int w_get(int key)
{
    int r = 0;
    if (get(eid, &r, key) != SGX_SUCCESS)
        return -1;
    return r;
}

int w_add(long y, int x)
{
    int r = 0;
    add(eid, &r, x, y);
    return r;
}
int w_fresh(void)
{
    int r = 0;
    fresh(eid, &r);
    return r;
}
sgx_status_t w_peek(int *x)
{
    return peek(eid, x);
}
