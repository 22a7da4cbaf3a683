#include <sgx_thread.h>
