/* Counts what the runtime asks of the C library in warm regions. It has no other way to the kernel.
 * A thread that the system holds up makes the others yield, so the best of many batches counts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static _Atomic long allocations, calls;

#define COUNT(counter, name)                                                                       \
    long name(long a, long b, long c, long d, long e) {                                            \
        static long (*_Atomic real)(long, long, long, long, long);                                 \
        if (!real)                                                                                 \
            real = dlsym(RTLD_NEXT, #name);                                                        \
        counter++;                                                                                 \
        return real(a, b, c, d, e);                                                                \
    }

COUNT(allocations, malloc)
COUNT(allocations, posix_memalign)
COUNT(calls, syscall)
COUNT(calls, sched_yield)
COUNT(calls, pthread_create)

static void batch(void) {
    for (int i = 0; i < 200; i++) {
#pragma omp parallel for num_threads(2) schedule(dynamic)
        for (int j = 0; j < 4; j++)
            __asm__ volatile("");
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
        }
    }
}

int main(void) {
    batch();
    if (!allocations || !calls)
        return puts("nothing is being counted"), 1;
    allocations = 0;
    for (int i = 0; i < 20000 && (i < 50 || calls); i++) {
        calls = 0;
        batch();
    }
    printf("%ld allocations, %ld system calls\n", allocations, calls);
}
