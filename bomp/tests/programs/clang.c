/* What is particular to LLVM's ABI, built by Clang. It passes on libomp too. */
#include <assert.h>
#include <limits.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

/* A microtask takes a word for each variable: in registers, and past those on the stack. */
static void captures(void) {
    volatile long first = 1;
    long a = first, b = a + 1, c = b + 1, d = c + 1, e = d + 1, f = e + 1, g = f + 1, h = g + 1;
    long i = h + 1, j = i + 1, k = j + 1, l = k + 1, m = l + 1, n = m + 1, o = n + 1, p = o + 1;
#define REGION(condition) _Pragma("omp parallel num_threads(2)") assert(condition)
    REGION(omp_get_num_threads() == 2);
    REGION(a == 1 && b == 2 && c == 3);
    REGION(a == 1 && b == 2 && c == 3 && d == 4);
    REGION(b == 2 && a == 1 && c == 3 && d == 4 && e == 5);
    REGION(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6);
    REGION(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7);
    REGION(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8);
    REGION(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9 &&
           j == 10 && k == 11 && l == 12 && m == 13 && n == 14 && o == 15 && p == 16);
}

struct span {
    int least, most;
};
#pragma omp declare reduction(                                                                     \
    cover                                                                                          \
    : struct span                                                                                  \
    : omp_out = (struct span){omp_in.least < omp_out.least ? omp_in.least : omp_out.least,         \
                              omp_in.most > omp_out.most ? omp_in.most : omp_out.most})            \
    initializer(omp_priv = {INT_MAX, INT_MIN})

/* Small teams update the variable, and larger ones combine along a tree. */
static void reductions(int threads) {
    for (int round = 0; round < 10; round++) {
        long sum = 5, inner = 0, bins[3] = {0};
        struct span span = {INT_MAX, INT_MIN};
#pragma omp parallel num_threads(threads) reduction(+ : sum)
        {
            sum += omp_get_thread_num() + 1;
#pragma omp for reduction(+ : inner, bins[:3]) reduction(cover : span)
            for (int i = 0; i < 99; i++) {
                inner += i, bins[i % 3]++;
                span.least = i < span.least ? i : span.least;
                span.most = i;
            }
            assert(inner == 4851 && bins[2] == 33 && span.least == 0 && span.most == 98);
        }
        assert(sum == 5 + threads * (threads + 1) / 2);
    }
}

static void loops(void) {
    int last = -1, seen = 0, grid[12][5] = {{0}}, shared = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(static, 1000000000) lastprivate(last) reduction(+ : seen)
        for (int i = 0; i < 7; i++)
            last = i, seen++;
        assert(last == 6 && seen == 7);
#pragma omp barrier
#pragma omp for schedule(monotonic : dynamic, 3) lastprivate(last)
        for (unsigned long long i = ULLONG_MAX; i > ULLONG_MAX - 20; i -= 2)
            last = (int)(ULLONG_MAX - i);
        assert(last == 18);
        /* With nothing set, this is a static loop. */
#pragma omp for schedule(runtime)
        for (int i = 0; i < 9; i++)
            assert(omp_get_thread_num() == i / 3);
#pragma omp for ordered(2) schedule(dynamic)
        for (int i = 1; i < 12; i++)
            for (int j = 1; j < 5; j++) {
#pragma omp ordered depend(sink : i - 1, j)
                grid[i][j] = grid[i - 1][j] + grid[i][j - 1] + 1;
#pragma omp ordered depend(source)
            }
        int own = 0;
#pragma omp single copyprivate(own)
        own = ++shared;
        assert(own == 1);
    }
    assert(grid[11][4] == 1364);
}

static void tasks(void) {
    int parts = 0, chain = 0, total = 0, last = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        for (int deferred = 0; deferred < 2; deferred++) {
#pragma omp task untied if (deferred) shared(parts)
            {
                parts += 1;
#pragma omp taskyield
                parts *= 10;
            }
#pragma omp taskwait
        }
        assert(parts == 110);

        struct {
            _Alignas(64) char bytes[64];
        } wide = {{7}};
#pragma omp task firstprivate(wide)
        {
            volatile uintptr_t address = (uintptr_t)&wide;
            assert(address % 64 == 0 && wide.bytes[0] == 7);
        }

        for (int i = 0; i < 100; i++) {
#pragma omp task depend(inout : chain) if (i % 30 != 29) shared(chain)
            assert(chain++ == i);
        }
#pragma omp taskloop reduction(+ : total) lastprivate(last) grainsize(7)
        for (int i = 100; i > 0; i -= 3)
            total += i, last = i;
        assert(total == 1717 && last == 1);

        omp_event_handle_t event;
#pragma omp task detach(event) if (0)
        omp_fulfill_event(event);
    }
    assert(chain == 100);
}

static int own = 40;
#pragma omp threadprivate(own)

static void thread_data(void) {
    own++;
#pragma omp parallel num_threads(3)
    own += omp_get_thread_num() * 10;
#pragma omp parallel num_threads(3)
    assert(own == (omp_get_thread_num() == 0 ? 41 : 40 + omp_get_thread_num() * 10));
}

/* With LLVM's header, the lock has only the room of a pointer. */
static void nest_lock(void) {
    struct {
        omp_nest_lock_t lock;
        volatile long after;
    } guarded = {.after = 77};
    int count = 0;
    omp_init_nest_lock(&guarded.lock);
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 300; i++) {
        omp_set_nest_lock(&guarded.lock);
        assert(omp_test_nest_lock(&guarded.lock) == 2 && guarded.after == 77);
        count++;
        omp_unset_nest_lock(&guarded.lock);
        omp_unset_nest_lock(&guarded.lock);
    }
    omp_destroy_nest_lock(&guarded.lock);
    assert(count == 300);
}

static void cancellation(void) {
    int after = 0;
#pragma omp parallel num_threads(6)
    for (int round = 0; round < 20; round++) {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 50; i++) {
#pragma omp cancel for if (i == 3)
        }
#pragma omp for schedule(dynamic) reduction(+ : after)
        for (int i = 0; i < 50; i++)
            after++;
    }
    assert(after == 1000);
}

/* The teams of a league run side by side, and divide the processors among them. */
static void league(void) {
    int processors = omp_get_num_procs(), arrived = 0, threads = 0;
    int together = processors < 2 ? 1 : 2;
#pragma omp teams num_teams(together)
    {
        __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < omp_get_num_teams()) {
        }
#pragma omp parallel
        __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    }
    assert(arrived == together && (together == 1 || threads <= processors));
    for (int round = 0; round < 300; round++) {
        long sum = 0;
        struct span span = {INT_MAX, INT_MIN};
#pragma omp teams distribute num_teams(together) reduction(+ : sum) reduction(cover : span)
        for (int i = 0; i < 100; i++) {
            sum += i;
            span = (struct span){i < span.least ? i : span.least, i};
        }
        assert(sum == 4950 && span.least == 0 && span.most == 99);
    }
}

int main(void) {
    captures();
    for (int threads = 1; threads < 8; threads += 2)
        reductions(threads);
    loops();
    tasks();
    thread_data();
    nest_lock();
    cancellation();
    league();
    puts("right");
}
