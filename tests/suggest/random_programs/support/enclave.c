/* Notes wait here for the end: as ocalls, they would be merged with the program's own. */
static long long noted[255];
static int noted_count;

void note(long long x)
{
    if (noted_count < 255)
        noted[noted_count++] = x;
    else
        record(x);
}

void note_text(const char *text)
{
    long long hash = 0;
    while (*text)
        hash = (hash * 31 + *text++) % 1000003;
    note(hash);
}

static void say(int x)
{
    print_for_enclave(x);
}

int read_notes(long long *notes)
{
    for (int i = 0; i < noted_count; i++)
        notes[i] = noted[i];
    notes[noted_count] = (long long)digest;
    return noted_count + 1;
}

/* Not to be taken for the host's. */
#ifdef __cplusplus
extern "C"
#endif
    int
    puts(const char *text)
{
    return text != NULL;
}
