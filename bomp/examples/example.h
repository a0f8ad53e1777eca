/* What the examples share. Each checks its own result, prints it on standard output in a form that
 * does not depend on the team, and prints its time on standard error. */
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* The size that the user has given, or the default. */
static inline int size_argument(int argc, char **argv, int least, int fallback, int most) {
    char *end = "";
    long size = argc > 1 ? strtol(argv[1], &end, 10) : fallback;
    if (*end || size < least || size > most) {
        fprintf(stderr, "the size must be a number from %d to %d\n", least, most);
        exit(2);
    }
    return size;
}

static inline void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "allocating memory");
    return memory;
}

static inline uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (x ^ x >> 29) * UINT64_C(0xd1342543de82ef95) >> 7;
}

#ifdef __GLIBC__
#include <time.h>

static clock_t processor_at_start;

/* A clock that does not start the runtime. */
static inline double wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
#else
#define wall_clock omp_get_wtime
#endif

/* To be called before the first region, so that starting the threads counts. */
static inline double start_clock(void) {
#ifdef __GLIBC__
    processor_at_start = clock();
#endif
    return wall_clock();
}

static inline void stop_clock(double start) {
    fprintf(stderr, "seconds: %.6f\n", wall_clock() - start);
#ifdef __GLIBC__
    fprintf(stderr, "processor seconds: %.6f\n",
            (double)(clock() - processor_at_start) / CLOCKS_PER_SEC);
#endif
}
