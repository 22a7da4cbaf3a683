/* The four settings of Enclave.config.xml that the simulator follows, and its own switches. */
#include "host.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (1UL << 40)
#define MOST_TCS 65536UL

static void blank_comments(char *xml)
{
    for (char *open = strstr(xml, "<!--"); open; open = strstr(open, "<!--")) {
        const char *close = strstr(open, "-->");
        memset(open, ' ', close ? (size_t)(close - open) : strlen(open));
    }
}

/* Leaves `value` as it is if the element is absent. */
static bool read_number(const char *xml, const char *tag, size_t least, size_t most, size_t *value)
{
    const char *text = strstr(xml, tag);
    if (!text)
        return true;
    text += strlen(tag);
    char *end;
    *value = strtoul(text, &end, 0);
    bool found = end != text;
    while (isspace((unsigned char)*end))
        end++;
    if (found && *end == '<' && least <= *value && *value <= most)
        return true;
    fprintf(stderr, "bundlegen simulator: %s must hold a number from %zu to %zu\n", tag, least,
            most);
    return false;
}

bool sim_parse_config(const char *xml, size_t size, sim_config *config)
{
    /* The defaults are sgx_sign's. */
    *config =
        (sim_config){.tcs_count = 1, .unbound = 1, .heap_size = 16 << 20, .stack_size = 256 << 10};
    char *text = strndup(xml, size);
    if (!text)
        return false;
    blank_comments(text);
    bool valid =
        read_number(text, "<TCSNum>", 1, MOST_TCS, &config->tcs_count) &&
        read_number(text, "<TCSPolicy>", 0, 1, &config->unbound) &&
        read_number(text, "<HeapMaxSize>", 0, MOST_BYTES, &config->heap_size) &&
        read_number(text, "<StackMaxSize>", 2UL * SIM_PAGE, MOST_BYTES, &config->stack_size);
    free(text);
    return valid;
}

bool sim_is_switched_on(const char *variable)
{
    const char *text = getenv(variable);
    if (!text || !*text || strcmp(text, "0") == 0)
        return false;
    if (strcmp(text, "1") == 0)
        return true;
    fprintf(stderr, "bundlegen simulator: ignoring %s, which must be 0 or 1\n", variable);
    return false;
}
