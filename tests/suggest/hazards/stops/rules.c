#include "rules.h"
#include "hazard.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int verbose;

int host_square(int value)
{
    return value * value;
}

struct key **make_keys(int count)
{
    struct key **keys = calloc((size_t)count + 1, sizeof *keys);
    struct rule *rules = calloc((size_t)count + 1, sizeof *rules);
    for (int i = 0; i < count; i++) {
        rules[i].is_watched = i % 50 == 49;
        rules[i].ports[i % 3] = 1;
        rules[i].key.id = i + 1;
        keys[i] = &rules[i].key;
    }
    return keys;
}

void link_append(struct link *list, struct link *added)
{
    added->previous = list->previous;
    added->next = list;
    list->previous->next = added;
    list->previous = added;
}

void print_list(struct link *list)
{
    for (struct link *at = list->next; at != list; at = at->next)
        printf("%d\n", container_of(at, struct rule, link)->key.id);
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    alarm(0);
}

void log_if_verbose(const char *format, ...)
{
    va_list arguments;
    if (!verbose)
        return;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    alarm(0);
}

int has_port(const struct rule *rule, int port)
{
    if (port > 2) {
        log_line("no port %d\n", port);
        return 0;
    }
    return rule->ports[port];
}

struct session {
    int is_dirty, count;
};

void *open_session(void)
{
    static struct session only = {1, 0};
    return &only;
}

void sync_session(void *session, int points)
{
    struct session *own = session;
    if (own->is_dirty)
        curve(eid, points);
}
