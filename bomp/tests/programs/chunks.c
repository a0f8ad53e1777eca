/* chunks CASE: what programs count on in the order and the spread of a loop's chunks. */
#include <assert.h>
#include <omp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 400000 };

static void visit(long i, long *last, long *sum) {
    assert(i > *last);
    if (i % (COUNT / 4) == 1000)
        usleep(20000);
    *last = i, *sum += i;
}

/* Each thread's chunks go forward, even when another is stuck far behind. */
static void forward(void) {
    long sum = 0, last = -1, final = 0;
    omp_set_schedule(omp_sched_dynamic, 2);
#pragma omp parallel for schedule(dynamic) firstprivate(last) lastprivate(final) reduction(+ : sum)
    for (long i = 0; i < COUNT; i++)
        visit(final = i, &last, &sum);
#pragma omp parallel firstprivate(last) reduction(+ : sum)
    {
#pragma omp for schedule(nonmonotonic : dynamic, 3) nowait
        for (unsigned long long i = 0; i < COUNT; i++)
            visit(i, &last, &sum);
        last = -1;
#pragma omp for schedule(runtime)
        for (int i = 0; i < COUNT; i++)
            visit(i, &last, &sum);
    }
    assert(final == COUNT - 1 && sum == 3L * COUNT * (COUNT - 1) / 2);
}

static void meet(atomic_int *arrived, int size) {
    for (++*arrived; *arrived < size;)
        usleep(100);
}

/* Costly iterations are shared out, wherever they stand among trivial ones. Some end only if they
 * are all under way together: at the start, at the end, and among iterations that are not tiny. */
static void spread(void) {
    enum { COSTLY = 800, MIDDLE = COUNT / 2 };
    atomic_int arrived[3] = {0};
#pragma omp parallel
    {
        int size = omp_get_num_threads(), own = 0;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < COUNT; i++) {
            if (i < size || i >= COUNT - size)
                meet(&arrived[i >= size], size);
            else if (i >= MIDDLE && i < MIDDLE + COSTLY * size)
                usleep(200), own++;
            else if (i >= MIDDLE && i < MIDDLE + COSTLY * size + size)
                meet(&arrived[2], size);
        }
        assert(own < COSTLY * size * 9 / 10);
    }
}

/* The last iterations meet, although threads are preempted in the middle of the loop. */
static void crowded(void) {
    for (int round = 0; round < 100; round++) {
        atomic_int arrived = 0;
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < 5 * COUNT; i++)
            if (i >= 5 * COUNT - omp_get_num_threads())
                meet(&arrived, omp_get_num_threads());
        assert(arrived == omp_get_max_threads());
    }
}

/* One thread cancels the region, and never comes to the loop that the others are in. */
static void cancelled(void) {
    static const omp_sched_t kinds[] = {omp_sched_static, omp_sched_dynamic, omp_sched_guided};
    for (int round = 0; round < 18; round++) {
        atomic_int inside = 0;
        int last = -1, cells[41] = {0};
        omp_set_schedule(kinds[round % 3], round / 3 % 3);
#pragma omp parallel
        {
            if (omp_get_thread_num() == round / 9) {
                usleep(3000);
#pragma omp cancel parallel
            }
#pragma omp for ordered schedule(runtime) nowait
            for (int i = 0; i < 40; i++) {
#pragma omp ordered
                {
                    assert(inside++ == 0 && i > last);
                    usleep(300);
                    last = i, inside--;
                }
            }
#pragma omp for ordered(1) schedule(runtime)
            for (int i = 1; i <= 40; i++) {
#pragma omp ordered depend(sink : i - 1)
                usleep(100);
                cells[i] = cells[i - 1] + 1;
#pragma omp ordered depend(source)
            }
        }
        assert(round % 3 == 0 || (last == 39 && cells[40] == 40));
    }
}

int main(int argc, char **argv) {
    assert(argc == 2);
    (!strcmp(argv[1], "forward")   ? forward
     : !strcmp(argv[1], "spread")  ? spread
     : !strcmp(argv[1], "crowded") ? crowded
                                   : cancelled)();
}
