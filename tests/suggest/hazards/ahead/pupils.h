#ifdef __cplusplus
extern "C" {
#endif

struct pupil {
    int id, passed;
    char name[8];
    struct pupil *next;
};

/* A list of 30 * n pupils, each from malloc. */
struct pupil *enrol(int n);

/* Wrappers that keep the enclave's id to themselves. */
int school_grade(int id);
size_t school_count(int day);
void school_list(int day, int *ids, size_t n);

#ifdef __cplusplus
}
#endif
