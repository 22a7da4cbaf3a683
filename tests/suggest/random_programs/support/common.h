/* What each side has for its programs. It names nothing of the generated headers. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <sgx_error.h>

#define FOLD(x)                                                                                    \
    (x[0] + 3LL * x[1] + 7LL * x[2] + 17LL * x[3] + 37LL * x[4] + 79LL * x[5] + 163LL * x[6] +     \
     331LL * x[7])

extern int g;
extern const char *last_text;

void note(long long x);
void note_text(const char *text);
void record(long long x);
void show(int a, int b, int c, int e, int s, long long v, long long u);

int w_get(int key);
int w_add(long y, int x);
int w_fresh(void);
sgx_status_t w_peek(int *x);
