/* Loses time in known ways, and prints how many microseconds it measured for each. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void work(double seconds) {
    for (double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        continue;
}

__attribute__((noinline)) static double uneven(void) {
    double ends[2];
#pragma omp parallel num_threads(2)
    {
        work(omp_get_thread_num() == 0 ? 0.3 : 0.05);
        ends[omp_get_thread_num()] = omp_get_wtime();
    }
    return ends[0] > ends[1] ? ends[0] - ends[1] : ends[1] - ends[0];
}

__attribute__((noinline)) static double contended(void) {
    double waited = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            work(0.2);
        } else {
            double start = omp_get_wtime();
            omp_set_lock(&lock);
            waited = omp_get_wtime() - start;
        }
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    return waited;
}

/* One writer, three readers and a writer make six dependences. */
__attribute__((noinline)) static int graph(void) {
    int value = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 17; index++)
            work(0.001);
#pragma omp single
        {
#pragma omp task depend(out : value)
            value = 1;
            for (int reader = 0; reader < 3; reader++) {
#pragma omp task depend(in : value)
                work(0.001 * value);
            }
#pragma omp task depend(inout : value)
            value++;
        }
    }
    return value;
}

static void ending(const char *how);

int main(int argc, char **argv) {
    double imbalance = uneven(), start = omp_get_wtime();
    work(0.15);
    double serial = omp_get_wtime() - start, waited = contended();
    printf("%d %d %d %d\n", (int)(imbalance * 1e6), (int)(waited * 1e6), (int)(serial * 1e6),
           graph());
    fflush(stdout);
    if (argc > 1)
        ending(argv[1]);
}

#line 1 "a\"b\\c\033<.c"
__attribute__((noinline)) static void ending(const char *how) {
    int rounds = atoi(how);
#pragma omp parallel num_threads(2)
    {
        for (int round = 0; round < rounds; round++) {
#pragma omp taskwait
        }
#pragma omp barrier
        if (strcmp(how, "crash") == 0 && omp_get_thread_num() == 1)
            __builtin_trap();
        if (strcmp(how, "hang") == 0 && omp_get_thread_num() == 1) {
            puts("hanging");
            fflush(stdout);
            work(100);
        }
    }
}
