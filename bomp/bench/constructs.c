/* The cost of one construct, in nanoseconds, on whichever runtime is loaded. Each checks its
 * result. The floors do the least that the hardware allows, on two threads of the same runtime. */
#define _GNU_SOURCE
#include "../examples/example.h"
#include <sched.h>
#include <string.h>
#include <time.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static int threads;
static struct { _Alignas(128) long value; } cells[2048];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void count_here(void) {
    static __thread long *own;
    if (!own)
        own = &cells[omp_get_thread_num()].value;
    ++*own;
}

static void expect_count(long count) {
    for (int i = 0; i < 4 * threads; i++) {
        count -= cells[i].value;
        cells[i].value = 0;
    }
    require(count == 0, "the count");
}

static void region(long n) {
    for (long i = 0; i < n; i++) {
#pragma omp parallel
        count_here();
    }
    expect_count(n * threads);
}

static void reduction(long n) {
    for (long i = 0; i < n; i++) {
        long sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int j = 0; j < 16; j++)
            sum += j;
        require(sum == 120, "the sum");
    }
}

static void barrier(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
        count_here();
#pragma omp barrier
    }
    expect_count(n * threads);
}

static void single(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp single
        count_here();
    }
    expect_count(n);
}

static void critical(long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
#pragma omp critical
        cells[0].value++;
    }
    expect_count(n);
}

static void lock(long n) {
    omp_lock_t own;
    omp_init_lock(&own);
    for (long i = 0; i < n; i++) {
        omp_set_lock(&own);
        cells[0].value++;
        omp_unset_lock(&own);
    }
    omp_destroy_lock(&own);
    expect_count(n);
}

/* LLVM's runtime ignores this chunk size: it gives each thread one block, and hands nothing over.
 */
static void ordered(long n) {
#pragma omp parallel for ordered schedule(static, 1)
    for (long i = 0; i < n; i++) {
#pragma omp ordered
        count_here();
    }
    expect_count(n);
}

/* The same schedule, given in a way that every runtime follows. */
static void hand_over(long n) {
    omp_set_schedule(omp_sched_static, 1);
#pragma omp parallel for ordered schedule(runtime)
    for (long i = 0; i < n; i++) {
        require(i % threads == omp_get_thread_num(), "the schedule");
#pragma omp ordered
        count_here();
    }
    expect_count(n);
}

static void dynamic(long n) {
    long sum = 0;
#pragma omp parallel for schedule(dynamic, 1) reduction(+ : sum)
    for (long i = 0; i < n; i++)
        sum += i;
    require(sum == n * (n - 1) / 2, "the sum");
}

static void guided(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp for schedule(guided)
        for (int j = 0; j < 64; j++)
            count_here();
    }
    expect_count(n * 64);
}

static void producer(long n) {
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < n; i++) {
#pragma omp task
        {
            KEEP(i);
            count_here();
        }
    }
    expect_count(n);
}

static long subtree(long n) {
    long left = 0, right = 0;
    if (n > 2) {
#pragma omp task shared(left)
        left = subtree((n - 1) / 2);
#pragma omp task shared(right)
        right = subtree(n / 2);
#pragma omp taskwait
    }
    return n > 2 ? left + right + 1 : n;
}

static void tree(long n) {
    /* One less than a power of two, so that each node is a task. */
#pragma omp parallel
#pragma omp single
    require(subtree(n - 1) == n - 1, "the size");
}

/* Four chains. */
static void depend(long n) {
    long *chains = &cells[1024].value;
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < n; i++) {
        long *link = chains + i % 4 * 16;
#pragma omp task depend(inout : link[0])
        require((*link)++ == i / 4, "the order");
    }
    for (int i = 0; i < 4; i++)
        require(cells[1024 + i].value == n / 4, "the count"), cells[1024 + i].value = 0;
}

static void taskloop(long n) {
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < n; i++) {
#pragma omp taskloop num_tasks(16)
        for (int j = 0; j < 16; j++)
            count_here();
    }
    expect_count(n * 16);
}

static void crowded(long n) {
    for (long i = 0; i < n; i++) {
#pragma omp parallel num_threads(4 * threads)
        {
            count_here();
#pragma omp barrier
        }
    }
    expect_count(n * 4 * threads);
}

static void await(long *word, long least) {
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < least)
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        KEEP(0);
#endif
}

static void floor_hand_over(long n) {
#pragma omp parallel num_threads(2) firstprivate(n)
    for (long i = omp_get_thread_num(); i < n; i += 2) {
        await(&cells[0].value, i);
        __atomic_store_n(&cells[0].value, i + 1, __ATOMIC_RELEASE);
    }
    cells[0].value = 0;
}

static void floor_round_trip(long n) { floor_hand_over(2 * n); }

static void floor_barrier(long n) {
#pragma omp parallel num_threads(2) firstprivate(n)
    for (long i = 1; i <= n; i++)
        if (__atomic_add_fetch(&cells[0].value, 1, __ATOMIC_ACQ_REL) < 2 * i)
            await(&cells[0].value, 2 * i);
    cells[0].value = 0;
}

static void millisecond(void) {
    for (double end = now() + 1e6; now() < end;) {
    }
}

/* The time of 64 long tasks, in the way that the name says. */
static double spread(const char *way, int team) {
    double start = 0;
#pragma omp parallel num_threads(team)
#pragma omp single
    {
        for (int i = 0; !strcmp(way, "after_flood") && i < 1000000; i++) {
#pragma omp task
            KEEP(i);
        }
        start = now();
        if (!strcmp(way, "taskloop")) {
#pragma omp taskloop num_tasks(64)
            for (int i = 0; i < 64; i++)
                millisecond();
        } else if (!strcmp(way, "depend")) {
            for (int i = 0; i < 64; i++) {
#pragma omp task depend(inout : cells[i % 4])
                millisecond();
            }
        } else {
            for (int i = 0; i < 64; i++) {
#pragma omp task
                millisecond();
            }
        }
    }
    return now() - start;
}

static void hog(void) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(sched_getcpu(), &own);
    sched_setaffinity(0, sizeof own, &own);
    /* It ends by itself if its parent is gone. */
    for (double end = now() + 300e9; now() < end;) {
    }
}

/* Doubles the count until a run takes so long, and returns the median of five such runs. */
static double measure(void (*construct)(long), double nanos) {
    double times[5];
    long n = 8;
    for (int runs = 0; runs < 5;) {
        double start = now();
        construct(n);
        double time = now() - start;
        if (time < nanos) {
            n *= 2, runs = 0;
            continue;
        }
        int at = runs++;
        // cppcheck-suppress uninitvar ; those below `at` are written
        for (; at > 0 && times[at - 1] > time / n; at--)
            times[at] = times[at - 1];
        times[at] = time / n;
    }
    return times[2];
}

/* A virtual machine's cores are sometimes much further apart than at others. So the time of a round
 * trip between them goes with each figure: the longer of one before and one after. */
static void report(void (*construct)(long)) {
    double before = measure(floor_round_trip, 1e5), time = measure(construct, 3e6);
    printf("%f %f\n", time, fmax(before, measure(floor_round_trip, 1e5)));
}

int main(int argc, char **argv) {
#define ROW(name)                                                                                  \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(long);
    } constructs[] = {ROW(region),           ROW(reduction),    ROW(barrier),  ROW(single),
                      ROW(critical),         ROW(lock),         ROW(ordered),  ROW(hand_over),
                      ROW(dynamic),          ROW(guided),       ROW(producer), ROW(tree),
                      ROW(depend),           ROW(taskloop),     ROW(crowded),  ROW(floor_hand_over),
                      ROW(floor_round_trip), ROW(floor_barrier)};
    const char *name = argc == 2 ? argv[1] : "";
    threads = omp_get_max_threads();
    require(threads <= 256, "a team of at most 256");
    if (!strcmp(name, "hog"))
        return hog(), 0;
    /* Long enough for the system to have moved the threads apart. */
    for (double end = now() + 10e6; now() < end;)
        region(16);
    if (!strncmp(name, "spread_", 7))
        return printf("%f 1\n", spread(name + 7, 1) / spread(name + 7, 2)) < 0;
    for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++)
        if (!strcmp(name, constructs[i].name))
            return report(constructs[i].run), 0;
    require(0, "naming a construct");
}
