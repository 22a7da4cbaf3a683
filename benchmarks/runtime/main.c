/* usage: bench ROUNDS SUITE... Without arguments it prints the floors. */
#include "measure.h"

#ifdef WITH_INTELS_SWITCHLESS
#include "sgx_uswitchless.h"
#endif

#define ENCLAVE ENCLAVE_DIR "/bench.signed.so"

sgx_enclave_id_t eid;

void with_intels_workers(int trusted, void (*suite)(void))
{
#ifdef WITH_INTELS_SWITCHLESS
    sgx_enclave_id_t usual = eid;
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    config.num_tworkers = trusted != 0;
    config.num_uworkers = !trusted;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config};
    OK(sgx_create_enclave_ex(ENCLAVE, 1, NULL, NULL, &eid, NULL, SGX_CREATE_ENCLAVE_EX_SWITCHLESS,
                             features));
    suite();
    OK(sgx_destroy_enclave(eid));
    eid = usual;
#else
    (void)trusted, (void)suite;
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } suites[] = {{"calls", bench_calls},   {"merging", bench_merging}, {"caches", bench_caches},
                  {"ocalls", bench_ocalls}, {"buffers", bench_buffers}, {"pauses", bench_pauses},
                  {"tuning", bench_tuning}};
    floors now = measure_floors();
    if (argc == 1) {
        print_round("floor", now.safe, 0, now, now);
        return EXIT_SUCCESS;
    }
    rounds = atoi(argv[1]);
    insist(rounds > 0 && rounds <= 101, "the first argument is the number of rounds, up to 101");
    OK(sgx_create_enclave(ENCLAVE, 1, NULL, NULL, &eid, NULL));
    for (int i = 2; i < argc; i++)
        for (size_t s = 0; s < sizeof suites / sizeof *suites; s++)
            if (strcmp(argv[i], suites[s].name) == 0)
                suites[s].run();
    OK(sgx_destroy_enclave(eid));
    return EXIT_SUCCESS;
}
