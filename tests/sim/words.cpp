#include <map>
#include <stdexcept>
#include <string>

#include "check.h"
#include "sgx_trts.h"
#include "test_t.h"

static const std::map<std::string, int> lengths = {{"one", 3}, {"three", 5}};

int length_of(const char *word)
{
    try {
        const int &length = lengths.at(word);
        CHECK(sgx_is_within_enclave(&length, sizeof length));
        return length;
    } catch (const std::out_of_range &) {
        return -1;
    }
}
