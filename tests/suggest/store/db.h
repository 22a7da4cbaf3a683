/* Wrappers whose callers never see the enclave id. */
#ifndef DB_H
#define DB_H

void db_open(void);
void db_put(int value, int key); /* the other way round */
int db_get(int key);
int db_add(int a, int b);
int db_try_put(int key, int value);
int db_lookup(int key);
void db_put_logged(int key, int value);
void db_put_locked(int key, int value);

#define LOOKUP(key) db_lookup(key)
#define FETCH(key) LOOKUP((key) + 1)

#endif
