#include "hazard.h"
#include "rules.h"

#include <iostream>
#include <stdexcept>
#include <vector>

namespace
{

class Report
{
  public:
    explicit Report(bool strict) : strict(strict)
    {
    }

    void add(int ratio)
    {
        if (strict && ratio < 30)
            throw std::range_error("too small");
        total += ratio;
    }

    bool strict;
    long total = 0;
};

void add_all(const std::vector<int> &ids, Report &report)
{
    for (size_t i = 0; i < ids.size(); i++) { // fixed ahead
        int result = 0;
        ratio(eid, &result, ids[i]);
        report.add(result);
    }
}

} // namespace

extern "C" {

void throws_if_strict(int n)
{
    std::vector<int> ids;
    for (int id = 1; id <= 40 * n; id++)
        ids.push_back(n == 1 && id == 40 ? 0 : id);
    Report report(n == 1);
    try {
        add_all(ids, report);
    } catch (const std::range_error &error) {
        std::cout << error.what() << "\n";
    }
    std::cout << report.total << std::endl;
}
}
