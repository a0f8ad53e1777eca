/* Two threads write one variable in each kind of construct. With a second argument, what would
 * order them is left out. A flag that orders nothing makes sure that both take part. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static volatile int shared;
static int flags[2], is_racy;

static void raise_flag(int which) { __atomic_store_n(&flags[which], 1, __ATOMIC_RELAXED); }

static void await_flag(int which) {
    while (!__atomic_load_n(&flags[which], __ATOMIC_RELAXED))
        sched_yield();
}

static void first(void) { shared++, raise_flag(0); }
static void second(void) { await_flag(0), shared++, raise_flag(1); }

static void barrier(void) {
    if (omp_get_thread_num() == 0)
        first();
    if (!is_racy) {
#pragma omp barrier
    }
    if (omp_get_thread_num() == 1)
        second();
}

static void loop(void) {
    if (is_racy) {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 2; index++)
            index ? second() : (first(), await_flag(1));
        return;
    }
#pragma omp for schedule(dynamic)
    for (int index = 0; index < 1; index++)
        first();
#pragma omp critical
    second();
}

static void sections(void) {
#pragma omp sections
    {
#pragma omp section
        is_racy ? (first(), await_flag(1)) : first();
#pragma omp section
        is_racy ? second() : (void)0;
    }
#pragma omp critical
    second();
}

static void single(void) {
    int value = 0;
    if (is_racy) {
#pragma omp single nowait
        value = 1, first();
    } else {
#pragma omp single copyprivate(value)
        value = 1, first();
    }
    if (!value || omp_get_thread_num() == 1)
        second();
}

static void critical(void) {
    if (omp_get_thread_num() == 0) {
#pragma omp critical(one)
        first();
    } else if (await_flag(0), is_racy) {
#pragma omp critical(other)
        second();
    } else {
#pragma omp critical(one)
        second();
    }
}

static omp_lock_t locks[2];
static omp_nest_lock_t nest_locks[2];

static void lock(void) {
    int is_second = omp_get_thread_num();
    is_second ? await_flag(0) : (void)0;
    omp_set_lock(&locks[is_second && is_racy]);
    is_second ? second() : first();
    omp_unset_lock(&locks[is_second && is_racy]);
}

static void nest_lock(void) {
    int is_second = omp_get_thread_num();
    is_second ? await_flag(0) : (void)0;
    while (!omp_test_nest_lock(&nest_locks[is_second && is_racy]))
        sched_yield();
    is_second ? second() : first();
    omp_unset_nest_lock(&nest_locks[is_second && is_racy]);
}

static void ordered(void) {
#pragma omp for ordered schedule(static, 1)
    for (int index = 0; index < 2; index++) {
#pragma omp ordered
        index ? second() : is_racy ? (void)0 : first();
        if (!index && is_racy)
            first();
    }
}

static void doacross(void) {
#pragma omp for ordered(1) schedule(static, 1)
    for (int index = 0; index < 2; index++) {
#pragma omp ordered depend(sink : index - 1)
        index ? second() : is_racy ? (void)0 : first();
#pragma omp ordered depend(source)
        if (!index && is_racy)
            first();
    }
}

static void reduction(void) {
    static int sum;
    if (is_racy) {
#pragma omp for reduction(+ : sum) schedule(static) nowait
        for (int index = 0; index < 2; index++)
            sum++, index ? await_flag(0) : (void)0;
    } else {
#pragma omp for reduction(+ : sum) schedule(static)
        for (int index = 0; index < 2; index++)
            sum++;
    }
    if (omp_get_thread_num() == 0)
        shared = sum, raise_flag(0);
}

/* In the rest one thread makes tasks, and does not go on until the other has run the first. */
static void task(void) {
    if (!is_racy)
        first();
#pragma omp task
    second();
    if (is_racy)
        first();
    await_flag(1);
}

static void taskwait(void) {
#pragma omp task
    {
#pragma omp task if (is_racy)
        first();
    }
    await_flag(0);
#pragma omp taskwait
    second();
}

static void taskgroup(void) {
    if (is_racy) {
#pragma omp task
        first();
    }
#pragma omp taskgroup
    {
        if (!is_racy) {
#pragma omp task
#pragma omp task
            first();
        }
        await_flag(0);
    }
    second();
}

static void depend(void) {
    static int names[2];
#pragma omp task depend(out : names[0])
    first();
    await_flag(0);
#pragma omp task depend(in : names[is_racy]) if (0)
    second();
}

static void taskloop(void) {
    static int sum;
#pragma omp taskloop num_tasks(2) reduction(+ : sum)
    for (int index = 0; index < 2; index++) {
        sum++;
        index ? (await_flag(0), is_racy ? second() : raise_flag(1)) : (first(), await_flag(1));
    }
    shared += sum;
}

static omp_event_handle_t event;

static void detach(void) {
    if (omp_get_thread_num() == 0) {
        omp_event_handle_t own;
#pragma omp task detach(own)
        raise_flag(1);
        __atomic_store_n(&event, own, __ATOMIC_RELAXED);
#pragma omp taskwait
        second();
    } else {
        omp_event_handle_t own;
        while (!(own = __atomic_load_n(&event, __ATOMIC_RELAXED)))
            sched_yield();
        is_racy ? (omp_fulfill_event(own), first()) : (first(), omp_fulfill_event(own));
    }
}

#define KIND(name, is_alone)                                                                       \
    { #name, name, is_alone }
static const struct {
    const char *name;
    void (*run)(void);
    int is_alone;
} kinds[] = {KIND(barrier, 0),  KIND(loop, 0),      KIND(sections, 0),  KIND(single, 0),
             KIND(critical, 0), KIND(lock, 0),      KIND(nest_lock, 0), KIND(ordered, 0),
             KIND(doacross, 0), KIND(reduction, 0), KIND(detach, 0),    KIND(task, 1),
             KIND(taskwait, 1), KIND(taskgroup, 1), KIND(depend, 1),    KIND(taskloop, 1)};

int main(int argc, char **argv) {
    is_racy = argc > 2;
    for (int index = 0; index < 2; index++)
        omp_init_lock(&locks[index]), omp_init_nest_lock(&nest_locks[index]);
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        if (argc == 1)
            puts(kinds[kind].name);
        if (argc == 1 || strcmp(argv[1], kinds[kind].name) != 0)
            continue;
        shared++;
#pragma omp parallel num_threads(2)
        if (!kinds[kind].is_alone || omp_get_thread_num() == 0)
            kinds[kind].run();
        shared++;
    }
}
