/* SQLite's file system, as ocalls. One connection owns the file, so there are no locks. */
#include <string.h>

#include "database_t.h"
#include "sgx_trts.h"
#include "sqlite3.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

extern enum way chosen;

struct file {
    sqlite3_file base;
    int number;
};

#define NUMBER(file) ((struct file *)(file))->number
#define HOT(name) (chosen == ORDINARY ? plain_##name : file_##name)

static int read_file(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    int done = -1;
    if (chosen == BUNDLED ? file_read_at(&done, NUMBER(file), offset, data, (size_t)size)
                          : HOT(seek)(&done, NUMBER(file), offset) || done < 0 ||
                                HOT(read)(&done, NUMBER(file), data, (size_t)size))
        return SQLITE_IOERR_READ;
    return done == size ? SQLITE_OK : done < 0 ? SQLITE_IOERR_READ : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    int done = -1;
    if (chosen == BUNDLED ? file_write_at(&done, NUMBER(file), offset, data, (size_t)size)
                          : HOT(seek)(&done, NUMBER(file), offset) || done < 0 ||
                                HOT(write)(&done, NUMBER(file), data, (size_t)size))
        return SQLITE_IOERR_WRITE;
    return done == size ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

static int close_file(sqlite3_file *file)
{
    return file_close(NUMBER(file)) ? SQLITE_IOERR_CLOSE : SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    int result;
    return file_truncate(&result, NUMBER(file), size) || result ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int sync_file(sqlite3_file *file, int flags)
{
    int result;
    return file_flush(&result, NUMBER(file)) || result ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size)
{
    int64_t result;
    return HOT(size)(&result, NUMBER(file)) || (*size = result) < 0 ? SQLITE_IOERR_FSTAT
                                                                    : SQLITE_OK;
}

static int lock_file(sqlite3_file *file, int level)
{
    return SQLITE_OK;
}
static int check_lock(sqlite3_file *file, int *is_reserved)
{
    return *is_reserved = 0;
}
static int control_file(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}
static int use_default(sqlite3_file *file)
{
    return 0;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {
        1,         close_file, read_file,  write_file,   truncate_file, sync_file,  measure_file,
        lock_file, lock_file,  check_lock, control_file, use_default,   use_default};
    if (!path || file_open(&NUMBER(file), path) || NUMBER(file) < 0)
        return SQLITE_CANTOPEN;
    file->pMethods = &methods;
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs)
{
    int result;
    return file_remove(&result, path) || result ? SQLITE_IOERR_DELETE : SQLITE_OK;
}

static int access_file(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
    return HOT(exists)(exists, path) ? SQLITE_IOERR_ACCESS : SQLITE_OK;
}

static int name_file(sqlite3_vfs *vfs, const char *path, int size, char *full)
{
    if (strlen(path) >= (size_t)size)
        return SQLITE_CANTOPEN;
    memcpy(full, path, strlen(path) + 1);
    return SQLITE_OK;
}

static int draw_bytes(sqlite3_vfs *vfs, int size, char *bytes)
{
    return sgx_read_rand((unsigned char *)bytes, (size_t)size) ? 0 : size;
}

int sqlite3_os_init(void)
{
    static sqlite3_vfs vfs = {.iVersion = 1,
                              .szOsFile = sizeof(struct file),
                              .mxPathname = 512,
                              .zName = "ocalls",
                              .xOpen = open_file,
                              .xDelete = delete_file,
                              .xAccess = access_file,
                              .xFullPathname = name_file,
                              .xRandomness = draw_bytes};
    return sqlite3_vfs_register(&vfs, 1);
}

int sqlite3_os_end(void)
{
    return SQLITE_OK;
}
