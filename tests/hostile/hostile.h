/* Bytes of this value fill the enclave's secret, and what its stack and heap held before. */
#define MARKER 0xa5
#define SECRET_SIZE 65536

enum {
    DRIVE_ADD,
    DRIVE_FILL,
    DRIVE_TEXT,
    DRIVE_DEEP,
    DRIVE_WIDE,
    DRIVE_BATCH,
    DRIVE_STREAM,
    DRIVE_FOREIGN,
    DRIVES
};
enum { KEEP, SHORTEN, GROW, OVERFLOW, POINT_OUTSIDE };
