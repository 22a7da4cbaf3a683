/* The six listings of appendix B of the SGX-Bundler paper, in bundlegen's API. */
#include <stdio.h>

#include "listings_u.h"

int main(void)
{
    sgx_enclave_id_t eid;
    if (sgx_create_enclave(ENCLAVE_DIR "/listings.signed.so", 1, NULL, NULL, &eid, NULL))
        return EXIT_FAILURE;
    int x = 0, y = 7, xs[10] = {0}, ys[10] = {0};
    size_t n = 10;

    sgx_status_t status = plus_one(eid, &x);
    printf("one call: status %d, x = %d\n", status, x);

    status = plus_two(eid, &x);
    printf("two calls in a bundle: status %d, x = %d\n", status, x);

    BUNDLEGEN_GRAPH (g, eid, &status) {
        plus_one_node(g, &x);
        plus_one_node(g, &x);
    }
    printf("two calls in a graph: status %d, x = %d\n", status, x);

    BUNDLEGEN_GRAPH (g, eid, &status)
        BUNDLEGEN_FOR (g, i, &n)
            plus_one_node(g, BUNDLEGEN_AT(g, xs, i));
    printf("for: status %d, xs[9] = %d\n", status, xs[9]);

    status = plus_one_batch(eid, n, NULL, BUNDLEGEN_EACH(xs));
    printf("for each: status %d, xs[9] = %d\n", status, xs[9]);

    status = successor_batch(eid, n, NULL, BUNDLEGEN_EACH(ys), BUNDLEGEN_EACH(xs));
    printf("map: status %d, ys[9] = %d\n", status, ys[9]);

    BUNDLEGEN_GRAPH (g, eid, &status)
        BUNDLEGEN_IF (g, BUNDLEGEN_OP(g, &y, >, &x))
            plus_one_node(g, &x);
    printf("if: status %d, x = %d\n", status, x);

    return sgx_destroy_enclave(eid) ? EXIT_FAILURE : EXIT_SUCCESS;
}
