/* This is compiled twice, by GCC and by Clang, and the two halves are linked. */
#include <assert.h>
#include <omp.h>
#include <stdio.h>

enum { ROUNDS = 20000 };

#ifdef __clang__
#define OWN(name) clang_##name
#define OTHER(name) gcc_##name
#else
#define OWN(name) gcc_##name
#define OTHER(name) clang_##name
#endif

/* The two compilers' headers have locks of different sizes, so each is given the larger. */
struct shared {
    _Alignas(8) char lock[16], nest_lock[16];
    volatile long unnamed, named, locked, nested;
};

static void slowly_add(volatile long *count) {
    long before = *count;
    for (volatile int i = 0; i < 200; i++) {
    }
    *count = before + 1;
}

void OTHER(work)(struct shared *shared, int number, int *threads);
void OTHER(region)(void);

void OWN(work)(struct shared *shared, int number, int *threads) {
    assert(omp_get_thread_num() == number && omp_in_parallel());
#pragma omp parallel
    __atomic_fetch_add(threads, 1, __ATOMIC_RELAXED);
#pragma omp barrier
    for (int i = 0; i < ROUNDS; i++) {
#pragma omp critical
        slowly_add(&shared->unnamed);
    }
#pragma omp barrier
    for (int i = 0; i < ROUNDS; i++) {
#pragma omp critical(tally)
        slowly_add(&shared->named);
    }
#pragma omp barrier
    for (int i = 0; i < ROUNDS; i++) {
        omp_set_lock((omp_lock_t *)shared->lock);
        slowly_add(&shared->locked);
        omp_unset_lock((omp_lock_t *)shared->lock);
        omp_set_nest_lock((omp_nest_lock_t *)shared->nest_lock);
        slowly_add(&shared->nested);
        omp_unset_nest_lock((omp_nest_lock_t *)shared->nest_lock);
    }
}

static __thread int regions;

int OWN(count_region)(void) { return ++regions; }
int gcc_count_region(void);

/* Half of the team runs each compiler's code. */
void OWN(region)(void) {
    static struct shared shared;
    int threads = 0, most = 0, least = 9;
    omp_init_lock((omp_lock_t *)shared.lock);
    omp_init_nest_lock((omp_nest_lock_t *)shared.nest_lock);
#pragma omp parallel num_threads(4) reduction(max : most) reduction(min : least)
    {
        int number = omp_get_thread_num();
        most = least = gcc_count_region();
        (number % 2 ? OWN(work) : OTHER(work))(&shared, number, &threads);
    }
    omp_destroy_nest_lock((omp_nest_lock_t *)shared.nest_lock);
    printf("%d threads in region %d to %d: %ld %ld %ld %ld\n", threads, least, most, shared.unnamed,
           shared.named, shared.locked, shared.nested);
}

#ifdef HAS_MAIN
int main(void) {
    OWN(region)();
    OTHER(region)();
}
#endif
