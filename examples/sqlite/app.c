/* usage: app FILE [ROWS]. Prints inserts a second for each kind of ocall, as the median of rounds.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "database_u.h"

#define ROUNDS 7

int file_open(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}
void file_close(int file)
{
    close(file);
}
int file_remove(const char *path)
{
    return unlink(path);
}
int file_truncate(int file, int64_t size)
{
    return ftruncate(file, size);
}
int file_flush(int file)
{
    return fsync(file);
}
int file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}
int file_seek(int file, int64_t offset)
{
    return lseek(file, offset, SEEK_SET) < 0 ? -1 : 0;
}
int file_read(int file, void *data, size_t n)
{
    return (int)read(file, data, n);
}
int file_write(int file, const void *data, size_t n)
{
    return (int)write(file, data, n);
}

int64_t file_size(int file)
{
    struct stat facts;
    return fstat(file, &facts) ? -1 : facts.st_size;
}

int64_t plain_size(int file)
{
    return file_size(file);
}
int plain_exists(const char *path)
{
    return file_exists(path);
}
int plain_seek(int file, int64_t offset)
{
    return file_seek(file, offset);
}
int plain_read(int file, void *data, size_t n)
{
    return file_read(file, data, n);
}
int plain_write(int file, const void *data, size_t n)
{
    return file_write(file, data, n);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"ORDINARY", "MARKED", "BUNDLED"};
    int rows = argc > 2 ? atoi(argv[2]) : 1500;
    double rates[3][ROUNDS];
    sgx_enclave_id_t eid;
    if (argc < 2 || rows < 1 ||
        sgx_create_enclave(ENCLAVE_DIR "/database.signed.so", 1, NULL, NULL, &eid, NULL))
        return fputs("usage: app FILE [ROWS]\n", stderr), EXIT_FAILURE;
    for (int turn = 0; turn < 3 * ROUNDS; turn++) {
        struct timespec start, end;
        int64_t sum = -1;
        clock_gettime(CLOCK_MONOTONIC, &start);
        if (insert_rows(eid, &sum, argv[1], (enum way)(turn % 3), rows) ||
            sum != (int64_t)rows * (rows + 1) / 2)
            return fprintf(stderr, "the inserts into %s failed\n", argv[1]), EXIT_FAILURE;
        clock_gettime(CLOCK_MONOTONIC, &end);
        rates[turn % 3][turn / 3] = rows / ((double)(end.tv_sec - start.tv_sec) +
                                            (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    }
    for (int i = 0; i < 3; i++) {
        qsort(rates[i], ROUNDS, sizeof(double), ascending);
        printf("%s: %.0f inserts a second\n", names[i], rates[i][ROUNDS / 2]);
    }
    return sgx_destroy_enclave(eid) ? EXIT_FAILURE : EXIT_SUCCESS;
}
