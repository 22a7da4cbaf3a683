#include <stdio.h>

#include "enclave_t.h"

int add(int a, int b)
{
    return a + b;
}

void greet(const char *name)
{
    char line[80];
    snprintf(line, sizeof line, "Hello from the enclave, %s.", name);
    print_line(line);
}
