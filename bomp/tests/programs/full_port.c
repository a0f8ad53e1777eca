/* A port that fills every slot. As the program ends, it shuts the runtime down, makes sure that
 * nothing is left, does the same on the other way of sleeping, and names the slots that were
 * called.
 *
 * The words in $PORT: "wait" for a futex, "teams" for its own teams, "mutexes" for those, "chaos"
 * to wake early and to fail allocations, "large" to allow those that only large teams need, and
 * "deep" to claim so many processors that no team's tree is flat. */
#define _GNU_SOURCE
#include <assert.h>
#include <bomp.h>
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Relaxed throughout, so that ThreadSanitizer sees no order that the runtime does not make. */
#define ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)
#define SLOT(type, name, ...)                                                                      \
    static int calls_of_##name;                                                                    \
    static type body_of_##name(void *context, ##__VA_ARGS__)
#define CALLED(name)                                                                               \
    (assert(context == &table), __atomic_store_n(&calls_of_##name, 1, __ATOMIC_RELAXED))

static struct bomp_table table;
static long live_threads, live_bytes, live_mutexes;
static _Atomic int is_chaotic;
static int has_large_teams, has_mutexes;
static _Thread_local void *pointer;
static _Thread_local sem_t wake_up;
static pthread_key_t farewell;

static int by_chance(void) {
    static _Thread_local unsigned seed;
    return is_chaotic && rand_r(&seed) % 8 == 1;
}

static struct timespec split(uint64_t nanos) {
    return (struct timespec){nanos / 1000000000, nanos % 1000000000};
}

static uint64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

struct start {
    void (*entry)(void *), (*member)(void *, uint32_t), *argument;
    uint32_t index;
    pthread_t thread;
    struct start *next;
};

static void *live(void *record) {
    struct start *start = record;
    start->entry ? start->entry(start->argument) : start->member(start->argument, start->index);
    return NULL;
}

static struct start *begin(struct start start) {
    struct start *copy = memcpy(malloc(sizeof start), &start, sizeof start);
    ADD(live_threads, 1);
    assert(!pthread_create(&copy->thread, NULL, live, copy));
    return copy;
}

static void end(struct start *start) {
    for (struct start *next; start; start = next) {
        assert(!pthread_join(start->thread, NULL));
        ADD(live_threads, -1);
        next = start->next;
        free(start);
    }
}

SLOT(void *, get_tls) { return CALLED(get_tls), pointer; }
SLOT(void, set_tls, void *value) {
    CALLED(set_tls), pthread_setspecific(farewell, pointer = value);
}
SLOT(uintptr_t, get_thread) { return CALLED(get_thread), (uintptr_t)&wake_up; }
SLOT(void, unpark, uintptr_t thread) { CALLED(unpark), sem_post((sem_t *)thread); }
SLOT(void, synchronize, uint32_t index, uint32_t size) {
    CALLED(synchronize);
    assert(index < size);
}
SLOT(int, set_numa, const uint32_t *ids, size_t count) {
    return CALLED(set_numa), assert(count && *ids >= 10), 0;
}
SLOT(void, topology, uint32_t index, struct bomp_processor *processor) {
    CALLED(topology), processor->id = 10 + index;
}
SLOT(void, yield_now) { CALLED(yield_now), sched_yield(); }
SLOT(void, thread_join, uintptr_t thread) { CALLED(thread_join), end((struct start *)thread); }
SLOT(void, thread_exit) { CALLED(thread_exit), pthread_exit(NULL); }
SLOT(void, end_processing, uintptr_t team) { CALLED(end_processing), end((struct start *)team); }
SLOT(uint64_t, nanos) { return CALLED(nanos), now(CLOCK_MONOTONIC); }
SLOT(const char *, setting, const char *name) { return CALLED(setting), getenv(name); }
SLOT(void, message, const char *text, size_t length) {
    CALLED(message), fwrite(text, 1, length, stderr);
}
SLOT(void, abort) { CALLED(abort), _exit(77); }

SLOT(int, thread_create, void (*entry)(void *), void *argument, size_t stack_size,
     uint32_t processor, uintptr_t *thread) {
    CALLED(thread_create);
    if (by_chance() && by_chance())
        return 11;
    *thread = (uintptr_t)begin((struct start){.entry = entry, .argument = argument});
    return 0;
}

SLOT(uint32_t, start_processing, void (*entry)(void *, uint32_t), void *argument, uint32_t threads,
     uintptr_t *team) {
    CALLED(start_processing);
    struct start *last = NULL;
    for (uint32_t index = 1; index < threads; index++)
        last = begin(
            (struct start){.member = entry, .argument = argument, .index = index, .next = last});
    *team = (uintptr_t)last;
    return threads;
}

SLOT(void, park, uint64_t timeout) {
    CALLED(park);
    struct timespec deadline = split(now(CLOCK_REALTIME) + timeout);
    if (!by_chance())
        timeout == BOMP_FOREVER ? sem_wait(&wake_up) : sem_timedwait(&wake_up, &deadline);
}

SLOT(void, wait, const uint32_t *word, uint32_t expected, uint64_t timeout) {
    CALLED(wait);
    struct timespec span = split(timeout);
    if (!by_chance())
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
                timeout == BOMP_FOREVER ? NULL : &span);
}

SLOT(void, wake, const uint32_t *word, uint32_t count) {
    CALLED(wake),
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count < INT32_MAX ? count : INT32_MAX);
}

SLOT(void *, alloc, size_t size, size_t alignment) {
    CALLED(alloc);
    assert(size <= 4096 || has_large_teams);
    void *memory;
    if (by_chance() || posix_memalign(&memory, alignment < 8 ? 8 : alignment, size))
        return NULL;
    ADD(live_bytes, size);
    return memset(memory, 0xa5, size);
}

SLOT(void, free, void *memory, size_t size, size_t alignment) {
    CALLED(free), ADD(live_bytes, -size);
    explicit_bzero(memory, size);
    free(memory);
}

SLOT(uintptr_t, stack_limit) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    CALLED(stack_limit);
    assert(!pthread_getattr_np(pthread_self(), &attributes));
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)lowest;
}

SLOT(uint64_t, resolution) { return CALLED(resolution), 250; }

SLOT(uintptr_t, mutex_create) {
    pthread_mutex_t *mutex = malloc(sizeof *mutex);
    CALLED(mutex_create), ADD(live_mutexes, 1);
    assert(!pthread_mutex_init(mutex, NULL));
    return (uintptr_t)mutex;
}

SLOT(void, mutex_lock, uintptr_t mutex) {
    CALLED(mutex_lock), assert(!pthread_mutex_lock((pthread_mutex_t *)mutex));
}
SLOT(void, mutex_unlock, uintptr_t mutex) {
    CALLED(mutex_unlock), assert(!pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

SLOT(void, mutex_destroy, uintptr_t mutex) {
    CALLED(mutex_destroy), ADD(live_mutexes, -1);
    assert(!pthread_mutex_destroy((pthread_mutex_t *)mutex));
    free((pthread_mutex_t *)mutex);
}

#define ALWAYS(X)                                                                                  \
    X(get_tls)                                                                                     \
    X(set_tls)                                                                                     \
    X(thread_create)                                                                               \
    X(get_thread)                                                                                  \
    X(park)                                                                                        \
    X(unpark)                                                                                      \
    X(synchronize)                                                                                 \
    X(set_numa)                                                                                    \
    X(topology)                                                                                    \
    X(yield_now)                                                                                   \
    X(thread_join)                                                                                 \
    X(thread_exit)                                                                                 \
    X(alloc)                                                                                       \
    X(free)                                                                                        \
    X(nanos)                                                                                       \
    X(setting)                                                                                     \
    X(stack_limit)                                                                                 \
    X(resolution)                                                                                  \
    X(message)                                                                                     \
    X(abort)
#define FUTEX(X)                                                                                   \
    X(wait)                                                                                        \
    X(wake)
#define TEAMS(X)                                                                                   \
    X(start_processing)                                                                            \
    X(end_processing)
#define MUTEXES(X)                                                                                 \
    X(mutex_create)                                                                                \
    X(mutex_lock)                                                                                  \
    X(mutex_unlock)                                                                                \
    X(mutex_destroy)
#define FILL(name) table.name = body_of_##name;
#define FORGET(name) calls_of_##name = 0;
#define NAME(name)                                                                                 \
    if (calls_of_##name)                                                                           \
        fputs("called " #name "\n", stderr);

static void install(int has_futex, int has_teams, int is_first) {
    table = (struct bomp_table){.size = sizeof table, .version = BOMP_VERSION, .context = &table};
    ALWAYS(FILL)
    if (has_futex) {
        FUTEX(FILL)
    }
    if (has_teams) {
        TEAMS(FILL)
    }
    if (has_mutexes) {
        MUTEXES(FILL)
    }
    if (is_first) {
        const char *fault = bomp_check(&table, 4);
        assert(!fault || !puts(fault));
        ALWAYS(FORGET)
        FUTEX(FORGET)
        TEAMS(FORGET)
        MUTEXES(FORGET)
    }
    int is_deep = !!strstr(getenv("PORT") ?: "", "deep");
    struct bomp_config config = {.size = sizeof config,
                                 .processors = is_deep ? 9 : sysconf(_SC_NPROCESSORS_ONLN)};
    assert(!bomp_install(&table, &config) && bomp_install(&table, &config));
}

static void shut_down(void) {
    bomp_shutdown();
    assert(live_threads == 0 && live_bytes == 0 && live_mutexes == 0 && !pointer);
}

static void finish(void) {
    is_chaotic = 0;
    shut_down();
    install(!table.wait, 0, 0);
    assert(omp_get_wtick() == 250e-9);
#pragma omp parallel num_threads(3)
    {
#pragma omp single
        usleep(200000);
    }
#pragma omp task
    usleep(1);
    shut_down();
    ALWAYS(NAME)
    FUTEX(NAME)
    TEAMS(NAME)
    MUTEXES(NAME)
}

static void on_thread_end(void *unused) { bomp_thread_ended(); }

__attribute__((constructor)) static void start(void) {
    const char *words = getenv("PORT") ?: "";
    pthread_key_create(&farewell, on_thread_end);
    pthread_atfork(NULL, NULL, bomp_forked);
    has_mutexes = !!strstr(words, "mutexes");
    install(!!strstr(words, "wait"), !!strstr(words, "teams"), 1);
    is_chaotic = !!strstr(words, "chaos");
    has_large_teams = !!strstr(words, "large");
    atexit(finish);
}
