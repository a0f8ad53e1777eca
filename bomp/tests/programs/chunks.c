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

/* Among trivial iterations are runs of costly ones, one for each thread. They end only if they are
 * all under way together, so no chunk may wait behind another while a thread is free. */
static void spread(void) {
    atomic_int arrived[8] = {0};
#pragma omp parallel
    {
        int size = omp_get_num_threads();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < COUNT; i++) {
            int run = i / (COUNT / 8), offset = i % (COUNT / 8) - run * (COUNT / 8 - size) / 7;
            if (offset >= 0 && offset < size)
                for (arrived[run]++; arrived[run] < size;)
                    usleep(100);
        }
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
    (!strcmp(argv[1], "forward") ? forward : !strcmp(argv[1], "spread") ? spread : cancelled)();
}
