/* Reaches the table: through ecalls, or with IN_PLACE by plain calls. */
#ifndef CALLS_H
#define CALLS_H

#include <stdlib.h>

#ifdef IN_PLACE
#include "table.h"
#define ASK(result, function, ...) ((result) = function(__VA_ARGS__))
#define TELL(function, ...) function(__VA_ARGS__)
#else
#include "table_u.h"
extern sgx_enclave_id_t eid;
#define CHECKED(call)                                                                              \
    do {                                                                                           \
        if ((call) != SGX_SUCCESS)                                                                 \
            abort();                                                                               \
    } while (0)
#define ASK(result, function, ...) CHECKED(function(eid, &(result), ##__VA_ARGS__))
#define TELL(function, ...) CHECKED(function(eid, __VA_ARGS__))
#endif

#endif
