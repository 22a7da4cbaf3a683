sgx_enclave_id_t eid;

void note(long long x)
{
    printf("%lld ", x);
}
void note_text(const char *text)
{
    printf("'%s'\n", text);
}
static void say(int x)
{
    printf("said %d\n", x);
}
void print_for_enclave(int x)
{
    say(x);
}

sgx_enclave_id_t start_enclave(void)
{
    sgx_enclave_id_t id = 0;
    if (sgx_create_enclave("./test.signed.so", 1, NULL, NULL, &id, NULL) != SGX_SUCCESS)
        abort();
    return id;
}

/* Prints what both sides have recorded, and what the enclave has noted. */
void report(void)
{
    long long notes[256];
    int count = 0;
    sgx_status_t status = read_notes(eid, &count, notes);
    printf("\nhost's digest %llx, status %#x, enclave's notes and digest:", digest, status);
    for (int i = 0; i < count; i++)
        printf(" %lld", notes[i]);
    printf("\n");
}

void finish(int status)
{
    report();
    exit(status);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int seed = atoi(argv[1]), n = atoi(argv[2]);
    eid = start_enclave();
    run_on_host(seed, n);
    finish(0);
}
