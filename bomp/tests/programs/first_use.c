/* When the runtime takes its settings and its processors, and where it binds threads. */
#include "process.h"

static void settings_set_later(void) {
    setenv("OMP_NUM_THREADS", "5", 1);
    assert(omp_get_max_threads() == 5);
}

/* It is started with OMP_NUM_THREADS=7. */
static void settings_removed(void) {
    memset(getenv("OMP_NUM_THREADS"), '1', 1);
    clearenv();
    assert(omp_get_max_threads() == 7);
}

static void long_list(void) { assert(omp_get_max_threads() == 3); }

static void errno_is_kept(void) {
    errno = EDOM;
    omp_get_wtime();
    assert(team(3) == 3 && errno == EDOM);
}

static void confined_first(void) {
    pin(nth_processor(1));
    assert(omp_get_num_procs() == 1 && omp_get_max_threads() == 1);
}

static void confined_later(void) {
    assert(omp_get_num_procs() == processors());
    pin(nth_processor(1));
    assert(omp_get_num_procs() == 1);
}

static void *pinned_user(void *unused) {
    pin(nth_processor(1));
    team(2);
    return unused;
}

static void pinned_thread_is_first(void) {
    on_thread(pinned_user);
    assert(omp_get_num_procs() == processors() && processors() > 1);
    printf("%d\n", omp_get_max_threads());
}

static void *user(void *unused) { return team(2), unused; }

static void small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    assert(!pthread_create(&thread, &attributes, user, NULL) && !pthread_join(thread, NULL));
}

static void show_default(void) { printf("%d\n", omp_get_max_threads()); }

static void show_processors(void) { printf("%d\n", processors()); }

static void child_is_unbound(void) {
    int all = omp_get_num_procs();
    assert(team(2) == 2 && processors() == 1);
    if (!fork()) {
        assert(processors() == all && team(2) == 2 && processors() == 1);
        _exit(0);
    }
    await_child();
}

/* The first place is the first processor, so the second is the program's own choice. */
static void own_pinning_lasts(void) {
    int first = nth_processor(0), second = nth_processor(1);
    int ids[1];
    if (omp_get_num_places() > 1)
        omp_get_place_proc_ids(1, ids), second = ids[0];
#pragma omp parallel num_threads(2)
    pin(omp_get_thread_num() == 0 ? second : first);
#pragma omp parallel num_threads(2)
    assert(processors() == 1 && nth_processor(0) == (omp_get_thread_num() == 0 ? second : first));
    if (!fork())
        _exit(processors() != 1 || nth_processor(0) != second);
    await_child();
}

static void *pinned_caller(void *unused) {
    int second[1];
    omp_get_place_proc_ids(1, second);
    pin(second[0]);
#pragma omp parallel num_threads(2)
    assert(omp_get_thread_num() || (omp_get_place_num() == 1 && sched_getcpu() == second[0]));
    return unused;
}

static void pinned_caller_stays(void) {
    assert(omp_get_place_num() == 0);
    on_thread(pinned_caller);
}

int main(int argc, char **argv) {
    CASE(settings_set_later);
    CASE(settings_removed);
    CASE(long_list);
    CASE(errno_is_kept);
    CASE(confined_first);
    CASE(confined_later);
    CASE(pinned_thread_is_first);
    CASE(small_stack);
    CASE(show_default);
    CASE(show_processors);
    CASE(child_is_unbound);
    CASE(own_pinning_lasts);
    CASE(pinned_caller_stays);
    return 2;
}
