#include "hazard.h"
#include "pupils.h"

#include <iostream>
#include <vector>

static std::vector<int> some_ids(int n)
{
    std::vector<int> ids;
    for (int i = 1; i <= 30 * n; i++)
        ids.push_back(i);
    return ids;
}

static void report(const std::vector<int> &ids)
{
    for (int id : ids) { // fixed ahead
        int quotient = 0;
        ratio(eid, &quotient, id);
        std::cout << id << ": " << quotient << std::endl;
    }
}

static std::vector<int> quotients(const std::vector<int> &ids)
{
    std::vector<int> found;
    for (size_t i = 0; i < ids.size(); ++i) { // fixed ahead
        int quotient = 0;
        ratio(eid, &quotient, ids[i]);
        found.push_back(quotient);
    }
    return found;
}

static int first_good(const std::vector<pupil> &pupils)
{
    for (const pupil &each : pupils) { // fixed ahead
        int points = 0;
        grade(eid, &points, each.id);
        printf("%d\n", points);
        if (points > 14)
            return each.id;
    }
    return -1;
}

static size_t collect(const pupil *first)
{
    std::vector<int> passed;
    for (const pupil *p = first; p != nullptr; p = p->next) { // fixed ahead
        const int points = school_grade(p->id);
        if (points > 4)
            passed.push_back(p->id);
    }
    return passed.size();
}

static void into_a_vector(int day)
{
    size_t late = 0;
    count(eid, &late, day); // fixed ahead
    std::vector<int> ids(late);
    list(eid, day, ids.data(), ids.size());
    printf("%d\n", ids.empty() ? -1 : ids.back());
}

static void into_new(int day)
{
    size_t late = 0;
    count(eid, &late, day); // fixed ahead
    int *ids = new int[late + 1]();
    list(eid, day, ids, late);
    printf("%d\n", ids[late / 2]);
    delete[] ids;
}

static void *must_allocate(size_t size)
{
    void *memory = malloc(size);
    if (memory == nullptr) {
        perror("malloc");
        exit(1);
    }
    return memory;
}

static void into_two_buffers(int day)
{
    size_t late = 0;
    count(eid, &late, day); // fixed ahead
    if (late > 0) {
        std::vector<card> found;
        found.resize(late);
        short *ranks = static_cast<short *>(must_allocate(late * sizeof *ranks));
        cards(eid, day, &found[0], ranks, late);
        printf("%ld %d\n", found[late - 1].points, ranks[0]);
        free(ranks);
    }
}

struct Curving {
    ~Curving()
    {
        curve(eid, ++calls);
    }
    static int calls;
};
int Curving::calls;

static void writer_in_a_destructor(int n)
{
    for (int i = 0; i < n; i++) {
        int points = 0;
        grade(eid, &points, i);
        Curving curving; // dropped ahead: no-writer-between
        printf("%d\n", points);
    }
}

extern "C" {
void with_vectors(int n)
{
    std::vector<pupil> pupils;
    for (pupil *p = enrol(n); p; p = p->next)
        pupils.push_back(*p);
    report(quotients(some_ids(n)));
    printf("%d\n", first_good(pupils));
    printf("%zu\n", collect(enrol(n)));
    into_a_vector(n);
    into_new(n);
    into_two_buffers(n);
    writer_in_a_destructor(n);
}
}
