#include "database_t.h"
#include "sqlite3.h"

enum way chosen;

/* Without syncs, and with a journal that stays, so that calls take the time and not the disk. */
static const char setup[] = "PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST;"
                            "CREATE TABLE IF NOT EXISTS rows (n INTEGER); DELETE FROM rows;";

int64_t insert_rows(const char *path, enum way how, int rows)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *insert = NULL, *sum = NULL;
    chosen = how;
    int failed = !path || sqlite3_open(path, &database) || sqlite3_exec(database, setup, 0, 0, 0) ||
                 sqlite3_prepare_v2(database, "INSERT INTO rows VALUES (?)", -1, &insert, NULL) ||
                 sqlite3_prepare_v2(database, "SELECT sum(n) FROM rows", -1, &sum, NULL);
    for (int n = 1; n <= rows && !failed; n++)
        failed = sqlite3_bind_int(insert, 1, n) || sqlite3_step(insert) != SQLITE_DONE ||
                 sqlite3_reset(insert);
    int64_t total = !failed && sqlite3_step(sum) == SQLITE_ROW ? sqlite3_column_int64(sum, 0) : -1;
    sqlite3_finalize(insert);
    sqlite3_finalize(sum);
    sqlite3_close(database);
    return total;
}
