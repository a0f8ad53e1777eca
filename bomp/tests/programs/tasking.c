/* tasking CASE: programs whose tasks a runtime can hang, lose, or spend too much on. */
#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static atomic_long ran;
static atomic_int flag;

static long peak_mebibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void await(atomic_int *word) {
    while (!*word)
        usleep(200);
}

/* Runs a function in a task's task, while the rest of the team is in no position to help. */
static void alone_in_a_tree(void (*work)(void)) {
    atomic_int is_done = 0;
#pragma omp parallel
    if (omp_get_thread_num() != 0)
        await(&is_done);
    else {
#pragma omp taskgroup
#pragma omp task
#pragma omp task
        work();
        is_done = 1;
    }
}

/* Each way of excluding others, around some work. */
static omp_lock_t lock;
static omp_nest_lock_t nest_lock;
static int way;

static void exclusively(void (*work)(void)) {
    if (way == 0) {
#pragma omp critical
        work();
    } else if (way == 1) {
#pragma omp critical(named)
        work();
    } else if (way == 2) {
        omp_set_lock(&lock), work(), omp_unset_lock(&lock);
    } else if (way == 3) {
        while (!omp_test_lock(&lock)) {
        }
        work(), omp_unset_lock(&lock);
    } else {
        omp_set_nest_lock(&nest_lock), work(), omp_unset_nest_lock(&nest_lock);
    }
}

static void count(void) { ran++; }

static void make_rivals(void) {
    static char cells[64];
    for (int i = 0; i < 3000; i++) {
#pragma omp task
        exclusively(count);
#pragma omp task depend(out : cells[i % 64]) priority(i % 2)
        exclusively(count), cells[i % 64] = 1;
    }
#pragma omp taskloop nogroup num_tasks(2000)
    for (int i = 0; i < 2000; i++)
        exclusively(count);
}

static void make_rivals_exclusively(void) { exclusively(make_rivals); }

static void under_locks(void) {
    omp_init_lock(&lock), omp_init_nest_lock(&nest_lock);
    for (way = 0; way < 5; way++) {
        alone_in_a_tree(make_rivals_exclusively);
        assert(atomic_exchange(&ran, 0) == 8000);
        /* Outside any region they have run by the time that the lock is free. */
        make_rivals_exclusively();
        assert(atomic_exchange(&ran, 0) == 8000);
    }
}

/* The runtime cannot see this lock. libgomp defers so many tasks, and so Keel must. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void take_mutex(void) { pthread_mutex_lock(&mutex), count(), pthread_mutex_unlock(&mutex); }

static void make_under_mutex(void) {
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 60 * omp_get_num_threads(); i++) {
#pragma omp task
        take_mutex();
#pragma omp taskyield
    }
    pthread_mutex_unlock(&mutex);
    ran -= 60 * omp_get_num_threads();
}

/* A wait runs no task that it does not need, as that may want what the waiter holds. */
static void wait_under_mutex(void) {
    static int cell, other;
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 20; i++) {
#pragma omp task
#pragma omp task
        take_mutex();
    }
#pragma omp taskwait
#pragma omp task
    take_mutex();
#pragma omp taskloop num_tasks(4)
    for (int i = 0; i < 4; i++)
        usleep(1000);
#pragma omp task depend(out : cell)
    cell = 1;
#pragma omp task depend(out : other)
    take_mutex(), other++;
#pragma omp taskwait depend(in : cell)
    assert(cell == 1);
    pthread_mutex_unlock(&mutex);
    ran -= 22;
}

static void under_mutex(void) {
    alone_in_a_tree(make_under_mutex);
    alone_in_a_tree(wait_under_mutex);
    assert(ran == 0);
}

/* One thread sets a lock that another unsets. The first is then not held to be its owner for ever.
 */
static void semaphore(void) {
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        omp_unset_lock(&lock);
        /* Nor is it of one that a task never unset. */
#pragma omp parallel num_threads(1)
    omp_set_lock(&lock);
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 2000000; i++) {
#pragma omp task
        ran++;
    }
    assert(ran == 2000000 && peak_mebibytes() < 32);
}

/* Tasks wait for what their producer does only after it has made them all. */
static void gated(void) {
    static const int sizes[] = {700, 20000, 150000};
    for (int size = 0; size < 3; size++)
        for (int late = 0; late < 2; late++) {
            int gate = 0, warm = 0;
            ran = flag = 0;
#pragma omp parallel
#pragma omp single
            {
                for (int i = 0; i < late * 3000; i++) {
#pragma omp task depend(inout : warm)
                    warm++;
                }
#pragma omp task depend(in : warm) depend(out : gate)
                await(&flag), gate = 1;
                for (int i = 0; i < sizes[size]; i++) {
#pragma omp task depend(in : gate)
                    ran += gate;
                }
                flag = 1;
            }
            assert(ran == sizes[size]);
        }
}

static void event_after_a_busy_task(void) {
    int gate = 0;
    omp_event_handle_t event = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        await(&flag);
#pragma omp task detach(event) depend(out : gate)
        gate = 1;
        for (int i = 0; i < 50000; i++) {
#pragma omp task depend(in : gate)
            ran += gate;
        }
        omp_fulfill_event(event);
        flag = 1;
    }
    assert(ran == 50000);
}

/* Whatever an event releases, a waiting task's thread runs only that task's descendants. */
static void tied(void) {
    static _Thread_local int is_suspended;
    for (int round = 0; round < 20; round++) {
        int cell = 0;
        omp_event_handle_t event;
#pragma omp parallel
#pragma omp single
        {
#pragma omp task detach(event) depend(out : cell)
            cell = 1;
            for (int i = 0; i < 5; i++) {
#pragma omp task depend(in : cell) priority(round % 2)
                assert(!is_suspended), ran += cell;
            }
#pragma omp task
            {
                usleep(2000);
                for (int i = 0; i < 2; i++) {
#pragma omp task
                    usleep(3000 * i);
                }
                is_suspended = 1;
                omp_fulfill_event(event);
#pragma omp taskwait
                is_suspended = 0;
            }
        }
    }
    assert(ran == 100);
}

/* Tasks that are made after a barrier wait for threads that may still be in it. */
static void after_barrier(void) {
    static atomic_int passed[300];
#pragma omp parallel
    for (int round = 0; round < 300; round++) {
#pragma omp task
        ran++;
#pragma omp barrier
        passed[round]++;
#pragma omp task
        while (passed[round] < omp_get_num_threads())
            usleep(50);
    }
}

static void polling(void) {
#pragma omp parallel num_threads(1)
    {
#pragma omp task
        flag = 1;
        while (!flag) {
#pragma omp taskyield
        }
    }
}

static void *fulfil_later(void *event) {
    usleep(50000);
    omp_fulfill_event((omp_event_handle_t)(uintptr_t)event);
    return NULL;
}

static void *leave_orphans(void *unused) {
    static int cell;
    pthread_t thread;
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : cell)
    cell = 1;
    for (int i = 0; i < 3; i++) {
#pragma omp task depend(inout : cell)
#pragma omp task
        count(), printf("ran\n");
    }
    assert(!pthread_create(&thread, NULL, fulfil_later, (void *)(uintptr_t)event));
    pthread_detach(thread);
    return NULL;
}

static void orphans(void) {
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, leave_orphans, NULL) && !pthread_join(thread, NULL));
    assert(ran == 3);
    leave_orphans(NULL);
}

static void exit_without_the_event(void) {
    omp_event_handle_t event = 0;
#pragma omp task detach(event)
    ran++;
    assert(ran == 1 && event);
}

static int last_priority = 1 << 30;

static void make_ranked(void) {
    for (int i = 0; i < 10000; i++) {
        int priority = i * 7919 % 10007 * 97;
#pragma omp task priority(priority)
        assert(priority <= last_priority), last_priority = priority, ran++;
    }
#pragma omp taskwait
}

static void priorities(void) {
    alone_in_a_tree(make_ranked);
    assert(ran == 10000);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 600000; i++) {
#pragma omp task priority(9)
        for (int j = 0; j < 2; j++) {
#pragma omp task priority(j)
            ran++;
        }
    }
    assert(ran == 1210000 && peak_mebibytes() < 32);
}

/* Each task makes the next, in one of several ways, and none waits. */
static void link_chain(int left, int period, int has_leaves) {
    if (left == 0)
        return count();
    if (has_leaves) {
#pragma omp task
        __asm__ volatile("");
    }
#pragma omp task if (left % period == 0)
    link_chain(left - 1, period, has_leaves);
}

static void chains(void) {
    static const int periods[] = {1, 2, 3, 32};
    for (int i = 0; i < 8; i++) {
#pragma omp parallel
#pragma omp single
        link_chain(600000, periods[i / 2], i % 2);
    }
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    link_chain(600000, 32, 1);
    assert(ran == 9 && peak_mebibytes() < 16);
}

static void link_with_large_frame(int left) {
    char frame[300 << 10];
    memset(frame, left, 4096);
    if (left > 0) {
#pragma omp task
        link_with_large_frame(left - 1);
    }
    ran++;
    __asm__ volatile("" : : "r"(frame) : "memory");
}

static void fill_queue_and_chain(void) {
    for (int i = 0; i < 5000; i++) {
#pragma omp task
        __asm__ volatile("");
    }
    link_with_large_frame(999);
}

static void large_frames(void) {
    alone_in_a_tree(fill_queue_and_chain);
    fill_queue_and_chain();
    assert(ran == 2000);
}

/* A spine, from each node of which many leaves hang. A search whose cost grew with the depth or
 * with the backlog would take hours. */
static long spine(int depth) {
    long below = 0;
    atomic_long leaves = 0;
    if (depth == 0)
        return 0;
    for (int i = 0; i < 100; i++) {
#pragma omp task shared(leaves) priority(i == 7)
        leaves++;
        if (i == depth % 100) {
#pragma omp task shared(below)
            below = spine(depth - 1);
        }
    }
#pragma omp taskwait
    return below + leaves;
}

static void deep_tree(void) {
    for (int round = 0; round < 5; round++) {
#pragma omp parallel
#pragma omp single
        assert(spine(3000) == 300000);
    }
}

/* GCC 12 has no syntax for `inoutset`, so its kind is written into depend objects. */
static void many_dependences(void) {
    enum { CELLS = 300000, IN = 1, INOUTSET = 5 };
    static const uintptr_t kinds[] = {INOUTSET, IN};
    static char cells[CELLS];
    static omp_depend_t objects[2 * CELLS];
    for (int i = 0; i < 2 * CELLS; i++) {
#pragma omp depobj(objects[i]) depend(in : cells[i % CELLS])
        memcpy((uintptr_t *)&objects[i] + 1, &kinds[i / CELLS], sizeof *kinds);
    }
    static atomic_int readers;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(iterator(i = 0 : CELLS), depobj : *(objects + i))
        usleep(20000), assert(ran++ == cells[0]);
        for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : cells[5])
            usleep(20000), assert(ran == 1), readers++;
        }
        /* To use an address in two ways is to write it. */
#pragma omp task depend(iterator(i = 0 : 1), depobj : *(objects + CELLS + 5), *(objects + 5))
        usleep(20000), assert(readers == 2 && ran++ == 1);
#pragma omp task depend(iterator(i = 0 : CELLS + 100), depobj : *(objects + i))
        assert(ran++ == 2);
    }
    assert(ran == 3);
}

/* A group needs a task that was made before it began. */
static void group_with_an_earlier_predecessor(void) {
    int cell = 0;
#pragma omp task depend(out : cell) shared(cell) priority(way)
    cell = 1;
#pragma omp taskgroup
#pragma omp task depend(inout : cell) shared(cell)
    cell *= 2;
    assert(cell == 2);
}

static void groups(void) {
    for (way = 0; way < 2; way++)
        alone_in_a_tree(group_with_an_earlier_predecessor);
}

/* Each kind of wait needs an event that only some other task will fulfil. */
static void wait_for_a_helper(void) {
    static int cell;
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : cell)
    cell++;
#pragma omp task
#pragma omp task
    omp_fulfill_event(event);
    if (way == 0) {
#pragma omp taskwait
    } else if (way == 1) {
#pragma omp taskwait depend(in : cell)
    } else {
#pragma omp taskgroup
#pragma omp task depend(in : cell)
        count();
    }
    assert(cell == way + 1);
}

static void wait_for_a_helper_exclusively(void) {
#pragma omp critical
    wait_for_a_helper();
}

static void helpers(void) {
    static atomic_int has_begun, is_made;
    alone_in_a_tree(wait_for_a_helper);
    for (way = 1; way < 3; way++)
        alone_in_a_tree(way == 1 ? wait_for_a_helper_exclusively : wait_for_a_helper);
        /* A group's task, on the other thread, waits for a flag from a task that is not in the
         * group. */
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task
        ran = -1, await(&is_made);
        while (ran != -1)
            usleep(200);
#pragma omp task
        await(&has_begun), flag = 1;
#pragma omp taskgroup
        {
#pragma omp task priority(1)
            has_begun = 1, await(&flag);
            is_made = 1;
            await(&has_begun);
        }
    }
}

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
    if (argc == 2 && !strcmp(argv[1], #name))                                                      \
    return name(), 0
    CASE(under_locks);
    CASE(under_mutex);
    CASE(semaphore);
    CASE(gated);
    CASE(event_after_a_busy_task);
    CASE(tied);
    CASE(after_barrier);
    CASE(polling);
    CASE(orphans);
    CASE(exit_without_the_event);
    CASE(priorities);
    CASE(chains);
    CASE(large_frames);
    CASE(deep_tree);
    CASE(many_dependences);
    CASE(groups);
    CASE(helpers);
    return 2;
}
