/* Prints what does not depend on the runtime, and exits with the status that it is given. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static int own = 100, zeroed;
#pragma omp threadprivate(own, zeroed)

static int fibonacci(int n) {
    int a = n, b = 0;
    if (n >= 2) {
#pragma omp task shared(a)
        a = fibonacci(n - 1);
#pragma omp task shared(b)
        b = fibonacci(n - 2);
#pragma omp taskwait
    }
    return a + b;
}

static void loops(void) {
    long long sum = 0;
    double roots = 0;
#pragma omp parallel
    {
#pragma omp for schedule(runtime) reduction(+ : sum) nowait
        for (long long i = 1000; i > -1000; i -= 7)
            sum += i * i;
#pragma omp for schedule(guided) reduction(+ : roots)
        for (int i = 0; i < 100; i++) {
            double *square = malloc(sizeof *square);
            *square = i * i;
            roots += sqrt(*square);
            free(square);
        }
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 9; i++)
#pragma omp ordered
            printf("%d ", i);
#pragma omp single
        printf("on %d threads: %ld and %.1f\n", omp_get_num_threads(), (long)sum, roots);
    }
    int waves[8][8] = {{0}};
#pragma omp parallel for ordered(2)
    for (int i = 1; i < 8; i++)
        for (int j = 1; j < 8; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
            waves[i][j] = waves[i - 1][j] + waves[i][j - 1] + 1;
#pragma omp ordered depend(source)
        }
    printf("waves: %d\n", waves[7][7]);
}

static void tasks(void) {
    unsigned cells[3] = {1, 2, 3};
#pragma omp parallel
#pragma omp single
    {
        printf("fibonacci: %d\n", fibonacci(14));
        for (int i = 0; i < 200; i++)
#pragma omp task depend(inout : cells[i % 3]) depend(in : cells[i / 5 % 3])
            cells[i % 3] = cells[i % 3] * 3 + cells[i / 5 % 3];
    }
    printf("dependences: %u %u %u\n", cells[0], cells[1], cells[2]);
}

static void teams(void) {
    int seen = 0, kept = 0;
#pragma omp parallel num_threads(6)
    own += omp_get_thread_num(), zeroed++;
#pragma omp parallel num_threads(6) reduction(+ : kept)
    kept += own + zeroed;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
#pragma omp critical
        seen |= 1 << (3 * omp_get_ancestor_thread_num(1) + omp_get_thread_num());
    }
    printf("a team of six keeps %d; nested teams: %#x\n", kept, seen);
}

int main(int argc, char **argv) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    printf("schedule %d,%d; greeting %s\n", kind & 7, chunk, getenv("GREETING"));
    for (int i = 1; i < argc; i++)
        printf("argument [%s]\n", argv[i]);
    loops();
    tasks();
    teams();
    return argc > 1 ? atoi(argv[1]) : 0;
}
