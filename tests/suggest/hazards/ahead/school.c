#include "hazard.h"
#include "pupils.h"

static sgx_enclave_id_t school;

int host_square(int value)
{
    return value * value;
}

struct pupil *enrol(int n)
{
    struct pupil *first = NULL;
    for (int i = 30 * n; i > 0; i--) {
        struct pupil *added = malloc(sizeof *added);
        *added = (struct pupil){3 * i, i % 2, {(char)('a' + i % 26)}, first};
        first = added;
    }
    school = eid;
    return first;
}

int school_grade(int id)
{
    int result;
    if (grade(school, &result, id) != SGX_SUCCESS) {
        puts("no grade");
        return -1;
    }
    return result;
}

size_t school_count(int day)
{
    size_t n = 0;
    count(school, &n, day);
    return n;
}

void school_list(int day, int *ids, size_t n)
{
    if (list(school, day, ids, n) != SGX_SUCCESS)
        abort();
}
