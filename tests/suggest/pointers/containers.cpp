#include "containers_t.h"

#include <map>
#include <unordered_map>
#include <vector>

static std::map<const void *, int> ordered;
static std::unordered_map<const void *, int> hashed;
static std::vector<int> days;

void put_ordered(const void *handle, int weight)
{
    ordered[handle] = weight;
}
void raise_ordered(void)
{
    for (auto &each : ordered)
        each.second++;
}
void drop_ordered(const void *handle)
{
    ordered.erase(handle);
}
int get_ordered(const void *handle)
{
    auto found = ordered.find(handle);
    return found == ordered.end() ? 0 : found->second;
}
void put_hashed(const void *handle, int weight)
{
    hashed[handle] = weight;
}
int get_hashed(const void *handle)
{
    return hashed.at(handle);
}
void stamp(int day)
{
    days.push_back(day);
}
