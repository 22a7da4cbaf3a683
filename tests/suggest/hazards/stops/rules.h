#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct link {
    struct link *previous, *next;
};

struct key {
    int id;
};

struct rule {
    int is_pending, is_watched, ports[3];
    struct key key;
    struct link link;
};

extern int verbose;

/* The keys of `count` new rules, with ids from 1. Every 50th is watched. */
struct key **make_keys(int count);
void link_append(struct link *list, struct link *added);
void print_list(struct link *list);

/* A session is always dirty, and syncing it changes the grades. */
void *open_session(void);
void sync_session(void *session, int points);

/* Each of these runs code whose effects are not known. */
void log_line(const char *format, ...);
void log_if_verbose(const char *format, ...);
int has_port(const struct rule *rule, int port);

#ifdef __cplusplus
}
#endif
