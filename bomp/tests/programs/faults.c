/* Goes wrong on the last thread of a team, in the way that it is told to. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static volatile int forever = 1;
static char *volatile pointer;

static int recurse(void) {
    char frame[200];
    pointer = frame;
    return forever ? recurse() + *pointer : 0;
}

__attribute__((noinline)) static void leap(void) {
    volatile char frame[(sizeof(void *) == 4 ? 600 : 20000) << 10];
    frame[0] = 1;
    forever = frame[0];
}

__attribute__((noinline)) static void write_nowhere(void) { *pointer = 1; }

int main(int argc, char **argv) {
    const char *fault = argv[argc - 1];
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        if (!strcmp(fault, "trap"))
            __builtin_trap();
        if (!strcmp(fault, "overflow"))
            recurse();
        if (!strcmp(fault, "leap"))
            leap();
        if (!strcmp(fault, "null"))
            write_nowhere();
        if (!strcmp(fault, "abort"))
            abort();
        while (!strcmp(fault, "hang") && forever) {
        }
        /* Whether the program or the runtime is the one that then needs memory, it must not hang.
         */
        for (size_t size = 1 << 28; size; size /= 2)
            while ((pointer = malloc(size))) {
            }
#pragma omp parallel
        forever = 0;
    }
    return 0;
}
