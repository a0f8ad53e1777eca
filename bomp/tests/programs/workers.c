/* What workers have, how many stay, and how they end. */
#include "process.h"
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

static void use_stack(size_t bytes) {
    volatile char frame[bytes];
    for (size_t left = bytes; left >= 1024; left -= 1024)
        frame[left - 1] = 1;
}

#ifdef PRIVATE
static volatile char private_data[PRIVATE];
#pragma omp threadprivate(private_data)
#else
static volatile char private_data[1];
#endif

static void stack(void) {
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0)
        private_data[0] = 1, use_stack(atol(getenv("USE")));
}

static void float_modes(void) {
    int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    omp_set_max_active_levels(2);
    for (int i = 0; i < 5; i++) {
        volatile double tiny = 0x1p-1022, one = 1, ten = 10;
        volatile long double long_one = 1;
        fesetround(modes[i]);
#ifdef __SSE__
        __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8000) | (i & 1) << 15);
#endif
        volatile double half = tiny / 2, tenth = one / ten;
        volatile long double third = long_one / 3;
#pragma omp parallel num_threads(3)
#pragma omp parallel num_threads(2)
        {
            assert(tiny / 2 == half && one / ten == tenth && long_one / 3 == third);
            if (omp_get_thread_num() == 1)
                fesetround(FE_UPWARD);
        }
    }
}

/* Each contention group in a team has workers, and finds them again the next time. */
static void target_in_region(void) {
    int count = 0;
    for (int round = 0; round < 200; round++) {
#pragma omp parallel num_threads(2)
#pragma omp target map(tofrom : count)
#pragma omp parallel num_threads(2)
#pragma omp atomic
        count++;
    }
    assert(count == 800 && count_threads() <= 4);
}

static void names(void) {
    char before[16], name[3][16];
    pthread_getname_np(pthread_self(), before, 16);
#pragma omp parallel num_threads(3)
    pthread_getname_np(pthread_self(), name[omp_get_thread_num()], 16);
    assert(!strcmp(name[0], before) && !strncmp(name[1], "omp-worker-", 11));
    assert(strcmp(name[1], name[2]));
}

static void nested_like_caller(void) {
    int priority = nice(0), allowed = processors();
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
    assert(nice(0) == priority && processors() == allowed);
}

static sem_t done, go;

static void *humble(void *unused) {
    pin(nth_processor(0));
    setpriority(PRIO_PROCESS, 0, 19);
    nested_like_caller();
    sem_post(&done);
    pause();
    return unused;
}

static void callers_stay_apart(void) {
    pthread_t thread;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, humble, NULL);
    sem_wait(&done);
    nested_like_caller();
}

enum { CALLERS = 12, TEAM = 10 };
static pthread_key_t key;
static int (*mark)(int is_first);

static int leave_nothing(int is_first) { return 1; }

static int leave_data(int is_first) { return (private_data[0] |= is_first) == 1; }

static int leave_key(int is_first) {
    return is_first ? !pthread_setspecific(key, &key) : pthread_getspecific(key) == &key;
}

static int leave_pinned(int is_first) {
    if (is_first)
        pin(nth_processor(1));
    return processors() == 1;
}

static void *caller(void *unused) {
    for (int is_first = 1; is_first >= 0; is_first--) {
        int count = 0;
#pragma omp parallel num_threads(TEAM) reduction(+ : count)
        count += omp_get_thread_num() == 0 || mark(is_first);
        assert(count == TEAM);
        if (is_first)
            sem_post(&done), sem_wait(&go);
    }
    return unused;
}

/* Many threads each run a region, are idle for long, and then run another. */
static void many_callers(int (*leave)(int)) {
    pthread_t threads[CALLERS];
    mark = leave;
    sem_init(&done, 0, 0), sem_init(&go, 0, 0), pthread_key_create(&key, NULL);
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&threads[i], NULL, caller, NULL), sem_wait(&done);
    if (leave == leave_nothing)
        await_threads(1 + CALLERS + TEAM + (processors() > 16 ? 2 * processors() : 32));
    else
        sleep(2);
    for (int i = 0; i < CALLERS; i++)
        sem_post(&go);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    await_threads(1);
}

static void idle_callers(void) { many_callers(leave_nothing); }
static void idle_with_data(void) { many_callers(leave_data); }
static void idle_with_key(void) { many_callers(leave_key); }
static void idle_and_pinned(void) { many_callers(leave_pinned); }

static void idle_nested(void) {
    int most = 5 + 32 + 2 * processors();
    omp_set_max_active_levels(2);
    for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(4)
        assert(team(most) == most);
        await_threads(most);
    }
}

static void idle_after_shrinking(void) {
    int most = 1 + 32 + 2 * processors();
    assert(team(3 * most) == 3 * most);
    usleep(1500000);
    assert(count_threads() == 3 * most && team(2) == 2);
    await_threads(most);
    assert(team(3 * most) == 3 * most);
}

/* It counts processor time, which a busy machine can only lessen. */
static void active_gives_way(void) {
    team(4 * processors());
    usleep(300000);
    clock_t before = clock();
    usleep(300000);
    assert(clock() - before < CLOCKS_PER_SEC / 20);
}

static void refused(void) {
    struct rlimit before, limit;
    getrlimit(RLIMIT_AS, &before);
    limit = (struct rlimit){600 << 20, before.rlim_max};
    assert(!setrlimit(RLIMIT_AS, &limit));
    for (int i = 0; i < 2; i++) {
        int size = team(200);
        void *volatile memory = malloc(100 << 20);
        assert(size > 1 && size < 200 && memory);
        free(memory);
    }
    assert(!setrlimit(RLIMIT_AS, &before) && team(200) == 200);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void take_held(void *unused) { pthread_mutex_lock(&held), pthread_mutex_unlock(&held); }

static void *leave_destructors(void *unused) {
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0)
        pthread_setspecific(key, &key);
    return unused;
}

static void join_under_lock(void) {
    pthread_key_create(&key, take_held);
    pthread_mutex_lock(&held);
    on_thread(leave_destructors);
    pthread_mutex_unlock(&held);
    await_threads(1);
}

static void *cancelled_early(void *unused) {
    pthread_cancel(pthread_self());
    omp_get_wtime();
    int size = team(3);
    omp_pause_resource_all(omp_pause_soft);
    private_data[0] = size;
    pthread_testcancel();
    return unused;
}

/* The first use reads files, and a pause joins threads. Neither may act on the request. */
static void cancel_pending(void) {
    assert(on_thread(cancelled_early) == PTHREAD_CANCELED && private_data[0] == 3 && team(2) == 2);
    await_threads(2);
}

/* It is not on the thread's stack, which the workers outlast. */
static int has_barrier;

static void *cancelled_inside(void *unused) {
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 0)
            pthread_cancel(pthread_self()), pthread_testcancel();
        if (has_barrier) {
#pragma omp barrier
        }
    }
    return NULL;
}

static void cancel_inside(void) {
    for (int i = 0; i < 20; i++)
        assert(on_thread(cancelled_inside) == PTHREAD_CANCELED);
    await_threads(1);
    has_barrier = 1;
    assert(on_thread(cancelled_inside) == PTHREAD_CANCELED && team(2) == 2);
}

static void main_thread_exits(void) {
    team(3);
    pthread_exit(NULL);
}

static void use_at_exit(void) {
#pragma omp parallel num_threads(2)
    assert(private_data[0] == 1);
}

static void regions_at_exit(void) {
    atexit(use_at_exit);
#pragma omp parallel num_threads(2)
    private_data[0] = 1;
}

static void *first_use(void *unused) {
    sem_post(&go);
    omp_get_wtime();
    team(2);
    return unused;
}

static void fork_during_first_use(void) {
    for (int delay = 0; delay < 1200; delay += 20) {
        if (!fork()) {
            pthread_t thread;
            sem_init(&go, 0, 0);
            pthread_create(&thread, NULL, first_use, NULL);
            sem_wait(&go), usleep(delay);
            if (!fork())
                alarm(20), _exit(omp_get_wtime() < 0 || team(2) != 2);
            await_child();
            _exit(0);
        }
        await_child();
    }
}

static void *visit(void *unused) { return team(3), unused; }

/* For a leak checker. */
static void everything(void) {
    nested_like_caller();
    on_thread(visit);
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < 50; i++)
#pragma omp task depend(inout : key)
            private_data[0] = 1;
    }
    await_threads(8);
    if (fork())
        await_child();
    team(2);
}

/* The kernel may move either thread at any moment, so most starts must show it, and not all. */
static void born_apart(void) {
    int apart = 0, allowed = processors(), status;
    for (int start = 0; start < 40; start++) {
        if (!fork()) {
            int where[2];
            omp_get_max_threads();
            where[0] = sched_getcpu();
#pragma omp parallel num_threads(2)
            {
                if (omp_get_thread_num() == 1)
                    where[1] = sched_getcpu();
                assert(processors() == allowed);
            }
            _exit(where[0] != where[1]);
        }
        assert(wait(&status) > 0 && WIFEXITED(status));
        apart += WEXITSTATUS(status);
    }
    assert(apart > 24);
}

/* Threads that the program has put on one processor stay there, awake or asleep. */
static void pinned_together(void) {
    int shared = nth_processor(0);
    for (int round = 0; round < 2000; round++) {
#pragma omp parallel num_threads(2)
        if (round == 0)
            pin(shared);
        else
            assert(sched_getcpu() == shared && processors() == 1);
        if (round % 200 == 0)
            usleep(5000);
    }
}

/* As in a service that may not change its resources. */
static void affinity_forbidden(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
    for (int round = 0; round < 20; round++)
        assert(team(2 + round / 4) == 2 + round / 4), usleep(4000);
}

int main(int argc, char **argv) {
    CASE(stack);
    CASE(float_modes);
    CASE(names);
    CASE(target_in_region);
    CASE(affinity_forbidden);
    CASE(born_apart);
    CASE(pinned_together);
    CASE(callers_stay_apart);
    CASE(idle_callers);
    CASE(idle_with_data);
    CASE(idle_with_key);
    CASE(idle_and_pinned);
    CASE(idle_nested);
    CASE(idle_after_shrinking);
    CASE(active_gives_way);
    CASE(refused);
    CASE(join_under_lock);
    CASE(cancel_pending);
    CASE(cancel_inside);
    CASE(main_thread_exits);
    CASE(regions_at_exit);
    CASE(fork_during_first_use);
    CASE(everything);
    return 2;
}
