/* stress SEED SECONDS: mixes constructs on teams of 1 to 64, and checks every result. A team may be
 * smaller than was asked. */
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A board has no POSIX threads, signals or processes. There each team has three threads a core. */
#ifndef __PICOLIBC__
#define IS_HOSTED
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#endif

#define MOST 64

static unsigned pick(unsigned *seed, unsigned bound) { return rand_r(seed) % bound; }

static void loops(unsigned seed) {
    static const omp_sched_t kinds[] = {omp_sched_static, omp_sched_dynamic, omp_sched_guided,
                                        omp_sched_auto};
    omp_set_schedule(kinds[pick(&seed, 4)] | (pick(&seed, 2) ? omp_sched_monotonic : 0),
                     pick(&seed, 5));
    long count = pick(&seed, 700), step = 1 + pick(&seed, 3), last = -1, next = 0;
    char visits[700] = {0};
    int waves[20][20] = {{0}};
#pragma omp parallel
    {
#pragma omp for schedule(runtime) lastprivate(last)
        for (long i = 0; i < count * step; i += step)
            visits[last = i / step]++;
#pragma omp for schedule(runtime) ordered nowait
        for (unsigned long long i = count; i > 0; i--) {
            assert(visits[i - 1] == 1);
#pragma omp ordered
            assert(count - next++ == (long)i);
        }
#pragma omp for schedule(runtime) ordered(2)
        for (int i = 1; i < 20; i++)
            for (int j = 1; j < 20; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
                waves[i][j] = (i > 1 ? waves[i - 1][j] : j) + 1;
#pragma omp ordered depend(source)
            }
    }
    assert(next == count && (!count || last == count - 1) && waves[19][19] == 38);
}

static void ahead_of_a_slow_thread(unsigned seed) {
    unsigned slow = pick(&seed, MOST);
    long sum = 0, singles = 0;
#pragma omp parallel reduction(+ : sum, singles)
    {
        if (slow % omp_get_num_threads() == (unsigned)omp_get_thread_num())
            usleep(5000);
        for (int round = 0; round < 3000; round++) {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < round % 50; i++)
                sum++;
#pragma omp single nowait
            singles++;
        }
    }
    assert(sum == 60 * 1225 && singles == 3000);
}

static void barriers_under_signals(unsigned seed) {
#ifdef IS_HOSTED
    pthread_t threads[MOST];
#endif
    int marks[MOST];
#pragma omp parallel firstprivate(seed)
    for (int round = 0, own = omp_get_thread_num(), size = omp_get_num_threads(); round < 20;
         round++) {
        int given;
#ifdef IS_HOSTED
        threads[own] = pthread_self();
#endif
        marks[own] = round;
#pragma omp barrier
        assert(marks[(own + 1) % size] == round);
#pragma omp single copyprivate(given)
        {
            if (round % 8 == 0)
                usleep(1000);
#ifdef IS_HOSTED
            pthread_kill(threads[pick(&seed, size)], SIGUSR1);
#endif
            given = round;
        }
        assert(given == round);
    }
}

static long tree(unsigned seed, int depth) {
    long sizes[3] = {0};
    unsigned children = depth ? 1 + pick(&seed, 3) : 0, style = pick(&seed, 8);
#pragma omp taskgroup
    {
        for (unsigned i = 0; i < children; i++) {
#pragma omp task shared(sizes) if (style != 0) final(style == 1 && depth < 3)                      \
    priority(style == 2 ? i : 0)
            {
#pragma omp task shared(sizes)
                sizes[i] = tree(seed + i, depth - 1);
            }
        }
        if (style == 3) {
#pragma omp taskwait
        }
    }
    return 1 + sizes[0] + sizes[1] + sizes[2];
}

static void trees(unsigned seed) {
    long expected = tree(seed, 7), sum = 0;
#pragma omp parallel
    {
        if (omp_get_thread_num() % 8 == 0)
            assert(tree(seed, 7) == expected);
#pragma omp single nowait
#pragma omp taskloop reduction(+ : sum) grainsize(1 + seed % 9)
        for (int i = 0; i < 1000; i++)
            sum += i;
    }
    assert(sum == 499500);
}

/* A task of a flood is mostly run at once by its maker, and must still be a task of its own. */
static void drop(unsigned seed, int depth, omp_nest_lock_t *held, _Atomic long *balance) {
    int own = omp_get_max_threads(), first = 0, second = 0;
    omp_nest_lock_t lock;
    assert(!held || !omp_test_nest_lock(held));
    switch (depth ? pick(&seed, 12) : 0) {
    case 0:
        break;
    case 1:
#pragma omp task depend(out : first) shared(first)
        first = 1;
#pragma omp task depend(in : first) shared(first, second)
        second = first;
#pragma omp taskwait
        assert(second);
        break;
    case 2:
        omp_init_nest_lock(&lock);
        omp_set_nest_lock(&lock);
        ++*balance;
#pragma omp taskgroup
#pragma omp task shared(lock)
        drop(seed, depth - 1, &lock, balance);
        assert(omp_test_nest_lock(&lock) == 2);
        break;
    case 3:
#pragma omp task
        omp_set_num_threads(own + 1);
        assert(omp_get_max_threads() == own);
        break;
    default:
        *balance += 2;
        for (unsigned i = 0; i < 2; i++)
#pragma omp task
            drop(seed + i, depth - 1, NULL, balance);
    }
    --*balance;
}

static void flood(unsigned seed) {
    _Atomic long balance = 600;
#pragma omp parallel
#pragma omp single
    for (unsigned i = 0; i < 600; i++)
#pragma omp task
        drop(seed + 99 * i, i % 50 ? 3 : 12, NULL, &balance);
    assert(balance == 0);
}

static void dependences(unsigned seed) {
    enum { CELLS = 12 };
    unsigned cells[CELLS] = {1}, expected[CELLS] = {1};
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 1500; i++) {
        unsigned to = pick(&seed, CELLS), from = pick(&seed, CELLS), kind = pick(&seed, 40);
        omp_event_handle_t event;
        if (kind < 8) {
            expected[to] += i;
#pragma omp task depend(mutexinoutset : cells[to])
            cells[to] += i;
            continue;
        }
        expected[to] = 3 * expected[to] + expected[from];
        if (kind == 8) {
#pragma omp task depend(inout : cells[to]) depend(in : cells[from]) detach(event)
            cells[to] = 3 * cells[to] + cells[from];
#pragma omp task
            omp_fulfill_event(event);
        } else {
#pragma omp task depend(inout : cells[to]) depend(in : cells[from]) if (kind != 9)
            cells[to] = 3 * cells[to] + cells[from];
        }
    }
    for (int i = 0; i < CELLS; i++)
        assert(cells[i] == expected[i]);
}

/* Every thread keeps taking the lock until all have had it often. */
static void no_starvation(unsigned seed) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    int satisfied = 0, entered = 0, size = 0;
#pragma omp parallel
    {
        for (int turns = 0, is_done = 0; !is_done;) {
            omp_set_lock(&lock);
            satisfied += ++turns == 3;
            is_done = satisfied == (size = omp_get_num_threads());
            for (volatile unsigned i = 0; i < seed % 300; i++) {
            }
            omp_unset_lock(&lock);
        }
#pragma omp critical(named)
        entered++;
    }
    assert(entered == size);
}

static void cancellation(unsigned seed) {
#pragma omp parallel
    for (unsigned round = 0; round < 6; round++) {
#pragma omp for schedule(dynamic)
        for (unsigned i = 0; i < 100; i++) {
#pragma omp cancel for if (i == seed % 150)
        }
#pragma omp task
        __asm__ volatile("");
#pragma omp cancel parallel if (round == seed % 7 && omp_get_thread_num() == 1)
    }
    loops(seed);
}

/* Tasks are made under a lock that they take themselves, in a tree whose queues are full. */
static void under_a_lock(unsigned seed) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    long entered = 0, count = pick(&seed, 1500);
#pragma omp parallel
#pragma omp single
    for (int maker = 0; maker < 3; maker++)
#pragma omp task
    {
        omp_set_lock(&lock);
        for (int i = 0; i < count; i++) {
#pragma omp task priority(seed % 4 == 0 ? i % 5 : 0)
            omp_set_lock(&lock), entered++, omp_unset_lock(&lock);
        }
        omp_unset_lock(&lock);
    }
    assert(entered == 3 * count);
}

static void *fulfil_later(void *event) {
    usleep((size_t)event / 64 % 2000);
    omp_fulfill_event((omp_event_handle_t)(size_t)event);
    return NULL;
}

/* Events come from a thread outside the team, or from the producer once it has made everything. */
static void late_events(unsigned seed) {
    int cells[2] = {0}, count = pick(&seed, 3000);
    _Atomic int sum = 0;
#ifdef IS_HOSTED
    pthread_t thread;
#endif
#pragma omp parallel
#pragma omp single
    {
        omp_event_handle_t foreign = 0, own = 0;
#pragma omp task detach(foreign) depend(out : cells[0])
        cells[0] = 1;
#pragma omp task detach(own) depend(out : cells[1])
        cells[1] = 1;
#ifdef IS_HOSTED
        assert(!pthread_create(&thread, NULL, fulfil_later, (void *)(size_t)foreign));
#else
        fulfil_later((void *)(size_t)foreign);
#endif
        for (int i = 0; i < count; i++) {
#pragma omp task depend(in : cells[i % 2]) priority(i % 7 == 0)
            sum += cells[i % 2];
        }
        omp_fulfill_event(own);
    }
    assert(sum == count);
#ifdef IS_HOSTED
    assert(!pthread_join(thread, NULL));
#endif
}

static long spine(unsigned seed, int depth) {
    long below = 0, leaves[4] = {0};
    unsigned style = pick(&seed, 16);
    for (unsigned i = 0; i < 4 && depth; i++) {
#pragma omp task shared(below, leaves) priority(style == 0 ? i : 0)
        {
            leaves[i] = 1;
            if (i == style % 4)
                below = spine(seed, depth - 1);
        }
    }
#pragma omp taskwait
    return below + leaves[0] + leaves[1] + leaves[2] + leaves[3];
}

static void link_chain(unsigned seed, int left, _Atomic int *links) {
    volatile char frame[16 << 10];
    frame[0] = frame[sizeof frame - 1] = 1;
    unsigned style = pick(&seed, 4);
    if (left > 0) {
#pragma omp task if (style != 0 || left % 4 == 0)
        link_chain(seed, left - 1, links);
    }
    *links += frame[0];
}

/* A deep and uneven tree, beside a chain of tasks with large frames that starts with its queue
 * full. */
static void depths(unsigned seed) {
    _Atomic int links = 0;
    int depth = pick(&seed, 600);
#pragma omp parallel sections
    {
        assert(spine(seed, depth) == 4 * depth);
#pragma omp section
        {
            for (unsigned i = 0; i < seed % 2 * 1500; i++) {
#pragma omp task
                __asm__ volatile("");
            }
            link_chain(seed, 1999, &links);
        }
    }
    assert(links == 2000);
}

static void search(unsigned seed, int depth, _Atomic int *running) {
    for (unsigned i = 0; i < 3 && depth; i++) {
#pragma omp task priority(seed % 3) depend(out : running[i == 0])
        {
            unsigned own = seed + i;
            ++*running;
            search(rand_r(&own), depth - 1, running);
            --*running;
#pragma omp cancel taskgroup if (pick(&own, 200) == 0)
        }
    }
}

/* Groups are cancelled among tasks, and regions among ordered loops. */
static void cancelled_work(unsigned seed) {
    _Atomic int inside = 0;
#pragma omp parallel
    {
        _Atomic int running[2] = {0};
        if (omp_get_thread_num() % 16 == 0) {
#pragma omp taskgroup
            search(seed, 5, running);
            assert(running[0] == 0);
        }
#pragma omp cancel parallel if (omp_get_thread_num() == (int)(seed % 5))
#pragma omp for ordered schedule(static, 1 + seed % 3)
        for (int i = 0; i < 100; i++) {
#pragma omp ordered
            assert(inside++ == 0), assert(--inside == 0);
        }
    }
}

static void scenario(unsigned seed, int most);

static void nested(unsigned seed) {
    omp_set_max_active_levels(3);
#pragma omp parallel sections num_threads(3)
    {
        scenario(seed + 1, 5);
#pragma omp section
        scenario(seed + 2, 5);
    }
}

#ifdef IS_HOSTED
static void ignore(int signal) {}

static void *visitor(void *seed) {
    scenario(*(unsigned *)seed, 8);
    return NULL;
}

static void fork_beside_a_region(unsigned seed) {
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, visitor, &seed));
    usleep(seed % 700);
#ifndef __SANITIZE_THREAD__
    int status, child = fork();
    if (child == 0) {
        scenario(seed + 1, 4);
        _exit(0);
    }
    while (waitpid(child, &status, 0) != child) {
    }
    assert(status == 0);
#endif
    scenario(seed + 2, 8);
    assert(!pthread_join(thread, NULL));
}
#else
#define fork_beside_a_region nested
#endif

static void scenario(unsigned seed, int most) {
    static void (*const all[])(unsigned) = {loops,
                                            ahead_of_a_slow_thread,
                                            barriers_under_signals,
                                            trees,
                                            flood,
                                            dependences,
                                            no_starvation,
                                            cancellation,
                                            under_a_lock,
                                            late_events,
                                            depths,
                                            cancelled_work,
                                            nested,
                                            fork_beside_a_region};
    omp_set_num_threads(1 + pick(&seed, pick(&seed, 3) ? 4 : most));
#ifndef IS_HOSTED
    if (most == MOST)
        omp_set_num_threads(3 * omp_get_num_procs());
#endif
    unsigned choice = pick(&seed, most == MOST ? 14 : 12);
    all[choice](rand_r(&seed));
}

int main(int argc, char **argv) {
    assert(argc == 3);
#ifdef IS_HOSTED
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
#endif
    unsigned seed = atoi(argv[1]), count = 0;
    for (double end = omp_get_wtime() + atoi(argv[2]); omp_get_wtime() < end; count++)
        scenario(rand_r(&seed), MOST);
    printf("%u scenarios\n", count);
}
