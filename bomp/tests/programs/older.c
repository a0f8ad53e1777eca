/* What older compilers call, and rare loops. It prints what libgomp must print too. */
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long long ull;
typedef void body(void *);
void GOMP_parallel_loop_runtime_start(body *, void *, unsigned, long, long, long),
    GOMP_parallel_end(void), GOMP_loop_end_nowait(void);
void GOMP_parallel_loop_static(body *, void *, unsigned, long, long, long, long, unsigned),
    GOMP_teams(unsigned, unsigned);
bool GOMP_loop_runtime_next(long *, long *), GOMP_loop_static_next(long *, long *);
bool GOMP_loop_ull_static_start(bool, ull, ull, ull, ull, ull *, ull *),
    GOMP_loop_ull_static_next(ull *, ull *);
void GOMP_target(int, body *, void *, size_t, void **, size_t *, char *),
    GOMP_target_end_data(void);
void GOMP_target_data(int, void *, size_t, void **, size_t *, char *),
    GOMP_target_update(int, void *, size_t, void **, size_t *, char *);
void GOMP_offload_register(void *, int, void *), GOMP_offload_unregister(void *, int, void *);
void GOMP_offload_register_ver(unsigned, void *, int, void *),
    GOMP_offload_unregister_ver(unsigned, void *, int, void *);
void *GOMP_target_map_indirect_ptr(void *); /* On a host, libgomp traps in it. */

#define OLD(name)                                                                                  \
    int old_##name(void *);                                                                        \
    __asm__(".symver old_" #name ", omp_" #name "@OMP_1.0");
OLD(init_lock)
OLD(set_lock)
OLD(test_lock)
OLD(unset_lock)
OLD(destroy_lock)
OLD(init_nest_lock)
OLD(set_nest_lock)
OLD(test_nest_lock)
OLD(unset_nest_lock)
OLD(destroy_nest_lock)

static _Atomic long sum;

static void share(void *next) {
    for (long first, end; ((bool (*)(long *, long *))next)(&first, &end);)
        for (; first < end; first += 3)
            sum += first * (omp_get_thread_num() + 1);
    GOMP_loop_end_nowait();
}

static void loops(ull top) {
    omp_set_schedule(omp_sched_static, 2);
    GOMP_parallel_loop_runtime_start(share, GOMP_loop_runtime_next, 3, -5, 100, 3);
    share(GOMP_loop_runtime_next);
    GOMP_parallel_end();
    GOMP_parallel_loop_static(share, GOMP_loop_static_next, 4, 7, 200, 3, 0, 0);
    ull order = 0, chain[2][20] = {{0}};
#pragma omp parallel num_threads(3)
    {
        ull first, end;
        for (bool more = GOMP_loop_ull_static_start(false, top, top - 50, -1, 4, &first, &end);
             more; more = GOMP_loop_ull_static_next(&first, &end))
            sum += (first - end) * omp_get_thread_num();
        GOMP_loop_end_nowait();
#define ORDERED(clause)                                                                            \
    _Pragma(clause) for (ull i = top - 30; i < top; i++) _Pragma("omp ordered") order =            \
        order * 7 + i;
        ORDERED("omp for ordered schedule(static)")
        ORDERED("omp for ordered schedule(dynamic, 2)")
        ORDERED("omp for ordered schedule(runtime)")
#define DOACROSS(type, row, count)                                                                 \
    _Pragma("omp for ordered(1) schedule(runtime)") for (type i = 1; i < (type)(count); i++) {     \
        _Pragma("omp ordered doacross(sink : i - 1)") chain[row][i] = chain[row][i - 1] * 3 + i;   \
        _Pragma("omp ordered doacross(source :)")                                                  \
    }
        DOACROSS(int, 0, 20)
        DOACROSS(ull, 1, top % 2 + 19)
#pragma omp sections
        {
            {
#pragma omp cancel sections if (top == 0)
                sum += 1000;
            }
        }
#pragma omp cancel parallel if (top == 0)
    }
    printf("%ld %llu %llu %llu\n", sum, order, chain[0][19], chain[1][19]);
}

static void on_device(void *addresses) {
    GOMP_teams(1, 5);
    **(int **)addresses = omp_get_thread_limit() + 10 * omp_get_level();
}

static void devices(void) {
    int result = 0;
    void *addresses[] = {&result}, *table[4] = {0};
    size_t size = sizeof result;
    char kind = 3 | 2 << 3;
    GOMP_offload_register(table, 5, table);
    GOMP_offload_register_ver(1, table, 5, table);
    GOMP_target_data(-1, NULL, 1, addresses, &size, &kind);
    GOMP_target(-1, on_device, NULL, 1, addresses, &size, &kind);
    GOMP_target_update(-1, NULL, 1, addresses, &size, &kind);
    GOMP_target_end_data();
    GOMP_offload_unregister_ver(1, table, 5, table);
    GOMP_offload_unregister(table, 5, table);
    printf("%d %d\n", result, !getenv("IS_KEEL") || GOMP_target_map_indirect_ptr(table) == table);
}

static void locks(void) {
    long plain[2] = {0, 77}, nested[2] = {0, 77};
    old_init_lock(plain), old_init_nest_lock(nested);
    old_set_lock(plain), old_set_nest_lock(nested);
#pragma omp parallel for ordered num_threads(2) schedule(static, 1)
    for (int i = 0; i < 2; i++)
#pragma omp ordered
        printf("thread %d: %d %d\n", i, old_test_lock(plain), old_test_nest_lock(nested));
    old_unset_lock(plain), old_unset_nest_lock(nested), old_unset_nest_lock(nested);
    printf("%d %d %ld\n", old_test_lock(plain), old_test_nest_lock(nested), plain[1] + nested[1]);
    old_unset_lock(plain), old_unset_nest_lock(nested);
    old_destroy_lock(plain), old_destroy_nest_lock(nested);
}

int main(int argc, char **argv) {
    loops(-argc);
    devices();
    locks();
}
