/* Loops, tasks, dependences, nesting and reductions, with no floating point or threadprivate data.
 * It prints what does not depend on the runtime, and exits with the status that it is given. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct range {
    int least, most;
};

static struct range widen(struct range a, struct range b) {
    return (struct range){a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most};
}
#pragma omp declare reduction(span                                                                 \
                              : struct range                                                       \
                              : omp_out = widen(omp_out, omp_in)) initializer(omp_priv = omp_orig)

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
    long sum = 0;
    unsigned mixed = 0;
    struct range range = {0, 0};
    char *letters = calloc(27, 1);
#pragma omp parallel
    {
#pragma omp for schedule(runtime) reduction(+ : sum) reduction(^ : mixed) nowait
        for (long i = 1000; i > -1000; i -= 7)
            sum += i * i, mixed ^= i * 2654435761u;
#pragma omp for schedule(guided) reduction(span : range)
        for (int i = 0; i < 500; i++)
            range = widen(range, (struct range){i * i % 101 - 50, i * i % 103});
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 26; i++)
#pragma omp ordered
            letters[strlen(letters)] = 'a' + i;
#pragma omp single
        printf("on %d threads: %ld %x %d..%d %s\n", omp_get_num_threads(), sum, mixed, range.least,
               range.most, letters);
    }
    free(letters);
}

static void chain(int *links, int left) {
    ++*links;
    if (left > 1) {
#pragma omp task
        chain(links, left - 1);
    }
}

static void tasks(void) {
    unsigned cells[3] = {1, 2, 3};
    int links = 0, fillers = 0, squares = 0;
#pragma omp parallel
#pragma omp single
    {
        printf("fibonacci: %d\n", fibonacci(12));
        for (int i = 0; i < 200; i++)
#pragma omp task depend(inout : cells[i % 3]) depend(in : cells[i / 5 % 3])
            cells[i % 3] = cells[i % 3] * 3 + cells[i / 5 % 3];
#pragma omp taskloop reduction(+ : squares) grainsize(7)
        for (int i = 0; i < 100; i++)
            squares += i * i;
        for (int i = 0; i < 2000; i++) {
#pragma omp task
#pragma omp critical(fillers)
            fillers++;
        }
        chain(&links, 1000);
    }
    printf("dependences: %u %u %u\n", cells[0], cells[1], cells[2]);
    printf("%d squares, %d fillers, %d links\n", squares, fillers, links);
}

static void nesting(void) {
    int seen = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
#pragma omp critical
        seen |= 1 << (3 * omp_get_ancestor_thread_num(1) + omp_get_thread_num());
    }
    printf("nested teams: %#x\n", seen);
}

int main(int argc, char **argv) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    printf("schedule %d,%d; greeting %s\n", kind & 7, chunk, getenv("GREETING") ?: "none");
    for (int i = 1; i < argc; i++)
        printf("argument [%s]\n", argv[i]);
    loops();
    tasks();
    nesting();
    return argc > 1 ? atoi(argv[1]) : 0;
}
