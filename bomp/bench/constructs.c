/* What one construct costs on whichever runtime is loaded. Each checks its result. The floors do
 * the same with bare atomics or none, on two threads of the same runtime.
 *
 * A process measures one row, with no warm-up, and prints elapsed and processor nanoseconds. */
#define _GNU_SOURCE
#include "../examples/example.h"
#include <sched.h>
#include <string.h>
#include <time.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

/* Constructs in the cold figure, and the least nanoseconds of them in the other. */
enum { FIRST = 16, DURATION = 15000000 };

static int threads;
static struct {
    _Alignas(128) long value;
    volatile unsigned words[8];
} cells[2048];

static double nanos(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double now(void) { return nanos(CLOCK_MONOTONIC); }

/* The body of every construct: it counts itself, and updates a cache line. */
static void work_on(int cell) {
    for (int i = 1; i < 8; i++)
        cells[cell].words[i] += cells[cell].words[i - 1] + 1;
    cells[cell].value++;
}

static void work(void) {
    static __thread int own;
    if (!own)
        own = omp_get_thread_num() + 1;
    work_on(own);
}

static void expect_count(long count) {
    for (int i = 0; i <= 4 * threads; i++) {
        count -= cells[i].value;
        cells[i].value = 0;
    }
    require(count == 0, "the count");
}

static void region(long n) {
    for (long i = 0; i < n; i++) {
#pragma omp parallel
        work();
    }
    expect_count(n * threads);
}

static void reduction(long n) {
    for (long i = 0; i < n; i++) {
        long sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int j = 0; j < 16; j++)
            sum += j, work();
        require(sum == 120, "the sum");
    }
    expect_count(n * 16);
}

static void barrier(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
        work();
#pragma omp barrier
    }
    expect_count(n * threads);
}

static void single(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp single
        work();
    }
    expect_count(n);
}

/* No thread stops until all are done, so the lock is contended from start to end. */
static void critical(long n) {
    long outside = 0;
#pragma omp parallel firstprivate(n) reduction(+ : outside)
    for (int is_done = 0; !is_done; outside++) {
#pragma omp critical
        if (!(is_done = cells[0].value == n))
            work_on(0);
        work();
    }
    expect_count(n + outside);
}

static void lock(long n) {
#pragma omp parallel firstprivate(n)
    {
        omp_lock_t own;
        omp_init_lock(&own);
        for (long i = 0; i < n; i++) {
            omp_set_lock(&own);
            work();
            omp_unset_lock(&own);
        }
        omp_destroy_lock(&own);
    }
    expect_count(n * threads);
}

/* LLVM's runtime ignores this chunk size: it gives each thread one block, and hands nothing over.
 */
static void ordered(long n) {
#pragma omp parallel for ordered schedule(static, 1)
    for (long i = 0; i < n; i++) {
#pragma omp ordered
        work();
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
        work();
    }
    expect_count(n);
}

static void dynamic(long n) {
#pragma omp parallel for schedule(dynamic, 1)
    for (long i = 0; i < n; i++)
        work();
    expect_count(n);
}

static void guided(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp for schedule(guided)
        for (int j = 0; j < 64; j++)
            work();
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
            work();
        }
    }
    expect_count(n);
}

static void undeferred(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp task if (0)
        work();
    }
    expect_count(n * threads);
}

static void taskwait(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++) {
#pragma omp taskwait
    }
}

/* The clock that stamps a timeline's events. */
static void read_clock(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++)
        KEEP(now());
}

/* A tree of n tasks, in which the first child of each gets so many sixteenths of the rest. */
static void subtree(long n, int share) {
    long first = (n - 1) * share / 16, second = n - 1 - first;
    work();
    if (first) {
#pragma omp task
        subtree(first, share);
    }
    if (second) {
#pragma omp task
        subtree(second, share);
    }
#pragma omp taskwait
}

static void grow(long n, int share) {
#pragma omp parallel
#pragma omp single
    subtree(n, share);
    expect_count(n);
}

static void tree(long n) { grow(n, 8); }
static void uneven_tree(long n) { grow(n, 15); }

/* Four chains. */
static void depend(long n) {
    long *chains = &cells[1536].value;
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < n; i++) {
        long *link = chains + i % 4 * 16;
#pragma omp task depend(inout : link[0])
        require((*link)++ == i / 4, "the order"), work();
    }
    expect_count(n);
    for (int i = 0; i < 4; i++)
        require(cells[1536 + i].value == n / 4, "the count"), cells[1536 + i].value = 0;
}

static void taskloop(long n) {
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < n; i++) {
#pragma omp taskloop num_tasks(16)
        for (int j = 0; j < 16; j++)
            work();
    }
    expect_count(n * 16);
}

static void crowded(long n) {
    for (long i = 0; i < n; i++) {
#pragma omp parallel num_threads(4 * threads)
        {
            work();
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
    long *turn = &cells[1536].value;
#pragma omp parallel num_threads(2) firstprivate(n, turn)
    for (long i = omp_get_thread_num(); i < n; i += 2) {
        await(turn, i);
        work();
        __atomic_store_n(turn, i + 1, __ATOMIC_RELEASE);
    }
    *turn = 0;
    expect_count(n);
}

static void floor_round_trip(long n) { floor_hand_over(2 * n); }

static void floor_barrier(long n) {
    long *arrivals = &cells[1536].value;
#pragma omp parallel num_threads(2) firstprivate(n, arrivals)
    for (long i = 1; i <= n; i++) {
        work();
        if (__atomic_add_fetch(arrivals, 1, __ATOMIC_ACQ_REL) < 2 * i)
            await(arrivals, 2 * i);
    }
    *arrivals = 0;
    expect_count(2 * n);
}

static void floor_body(long n) {
#pragma omp parallel firstprivate(n)
    for (long i = 0; i < n; i++)
        work();
    expect_count(n * threads);
}

static void floor_lock(long n) {
#pragma omp parallel firstprivate(n)
    {
        int own = 0;
        KEEP(&own);
        for (long i = 0; i < n; i++) {
            require(!__atomic_exchange_n(&own, 1, __ATOMIC_ACQUIRE), "the lock");
            work();
            __atomic_store_n(&own, 0, __ATOMIC_RELEASE);
        }
    }
    expect_count(n * threads);
}

/* Each thread's half of the short loop, with no claim and no barrier. */
static void floor_short_loop(long n) { floor_body(32 * n); }

static void spin_for(double time) {
    for (double end = now() + time; now() < end;) {
    }
}

static void millisecond(void) { spin_for(1e6); }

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

/* Spins on one of the processors that it may use, counted from zero. */
static void hog(int which) {
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    for (int processor = 0; processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &own) && which-- != 0)
            CPU_CLR(processor, &own);
    sched_setaffinity(0, sizeof own, &own);
    /* It ends by itself if its parent is gone. */
    for (double end = now() + 300e9; now() < end;) {
    }
}

static double processor_time(void) { return nanos(CLOCK_PROCESS_CPUTIME_ID); }

/* The first constructs of the process, in all; and then the mean of all that fit the duration. */
static void measure(void (*construct)(long)) {
    double used = processor_time(), start = now();
    threads = omp_get_max_threads();
    require(threads <= 256, "a team of at most 256");
    construct(FIRST);
    double cold = now() - start, cold_used = processor_time() - used, time = 0;
    long count = 0;
    used = processor_time(), start = now();
    for (long n = FIRST; time < DURATION; time = now() - start) {
        construct(n);
        count += n;
        n *= time < DURATION / 8 ? 2 : 1;
    }
    printf("%f %f %f %f\n", time / count, (processor_time() - used) / count, cold, cold_used);
}

/* A region with 0.2 ms of work for each thread, after serial work of a length between these two.
 * The elapsed time is the region's, and the processor time that of both. */
static void after_serial_work(double least, double most, int rounds) {
    double used = 0, time = 0;
    for (int round = -1; round < rounds; round++) {
        double start = now();
#pragma omp parallel
        spin_for(2e5);
        if (round < 0)
            used = processor_time();
        else
            time += now() - start;
        if (round + 1 < rounds)
            spin_for(least + (most - least) * (scramble(round + 2) % 1000) / 1000);
    }
    printf("%f %f\n", time / rounds, (processor_time() - used) / rounds);
}

/* The processor time that the team uses while the program sleeps for 0.1 s after a region. */
static void idle(void) {
#pragma omp parallel
    millisecond();
    double used = processor_time();
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    printf("%f\n", processor_time() - used);
}

int main(int argc, char **argv) {
#define ROW(name)                                                                                  \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(long);
    } constructs[] = {
        ROW(region),           ROW(reduction),     ROW(barrier),    ROW(single),
        ROW(critical),         ROW(lock),          ROW(ordered),    ROW(hand_over),
        ROW(dynamic),          ROW(guided),        ROW(producer),   ROW(undeferred),
        ROW(taskwait),         ROW(read_clock),    ROW(tree),       ROW(uneven_tree),
        ROW(depend),           ROW(taskloop),      ROW(crowded),    ROW(floor_hand_over),
        ROW(floor_round_trip), ROW(floor_barrier), ROW(floor_body), ROW(floor_lock),
        ROW(floor_short_loop)};
    const char *name = argc == 2 ? argv[1] : "";
    if (!strncmp(name, "hog_", 4))
        return hog(atoi(name + 4)), 0;
    if (!strcmp(name, "after_1_ms"))
        return after_serial_work(1e6, 1e6, 20), 0;
    if (!strcmp(name, "after_5_ms"))
        return after_serial_work(5e6, 5e6, 20), 0;
    if (!strcmp(name, "after_50_ms"))
        return after_serial_work(50e6, 50e6, 10), 0;
    if (!strcmp(name, "after_uneven"))
        return after_serial_work(10e6, 50e6, 10), 0;
    if (!strcmp(name, "idle"))
        return idle(), 0;
    if (!strncmp(name, "spread_", 7))
        return printf("%f\n", spread(name + 7, 1) / spread(name + 7, 2)) < 0;
    for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++)
        if (!strcmp(name, constructs[i].name))
            return measure(constructs[i].run), 0;
    require(0, "naming a construct");
}
