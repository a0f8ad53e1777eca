/* What users of OpenMP runtimes report. Each case is chosen by name, and checks itself. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int team(int threads) {
    int count = 0;
#pragma omp parallel num_threads(threads) reduction(+ : count)
    count++;
    return count;
}

static long peak_mebibytes(void) {
    long kibibytes = -1;
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &kibibytes);
    assert(kibibytes > 0);
    return kibibytes >> 10;
}

static int count_threads(void) {
    int count = -2;
    DIR *directory = opendir("/proc/self/task");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void forks(void) {
    for (int generation = 0; generation < 3; generation++) {
        assert(team(3) == 3);
        int status, child = fork();
        if (child) {
            assert(waitpid(child, &status, 0) == child && status == 0 && team(4) == 4);
            return;
        }
    }
}

static void default_team(void) { printf("%d\n", team(omp_get_max_threads())); }

static void no_threads(void) {
    struct rlimit limit = {1L << 30, 1L << 30};
    assert(setrlimit(RLIMIT_AS, &limit) == 0);
    for (int i = 0; i < 3; i++) {
        int size = team(1000);
        assert(size > 1 && size < 1000);
    }
}

static void chained(void) {
    long count = 0;
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < 2000000; i++)
#pragma omp task depend(inout : count) shared(count)
        assert(count++ == i);
    assert(count == 2000000 && peak_mebibytes() < 32);
}

static void descend(long *left) {
    if (--*left)
#pragma omp task
        descend(left);
}

static void deep(void) {
    long left = 1000000;
#pragma omp parallel
#pragma omp single
    descend(&left);
    assert(left == 0);
    left = 1000000;
    descend(&left);
#pragma omp barrier
    assert(left == 0);
}

static void detached(void) {
    int gate = 0, count = 0;
    omp_event_handle_t event;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task detach(event) depend(out : gate)
        gate = 1;
        for (int i = 0; i < 100000; i++)
#pragma omp task depend(in : gate)
#pragma omp atomic
            count += gate;
        assert(count == 0);
        omp_fulfill_event(event);
    }
    assert(count == 100000);
}

/* However many constructs have come before it, no iteration of a doacross loop runs twice. */
static void doacross(void) {
    for (int before = 0; before < 100; before++) {
        _Atomic int runs = 0;
#pragma omp parallel
        {
            for (int loop = 0; loop <= before % 3; loop++) {
#pragma omp for schedule(dynamic) nowait
                for (int i = 0; i < 9; i++)
                    runs++;
            }
            if (omp_get_thread_num() == 1)
                usleep(500);
#pragma omp for schedule(dynamic) ordered(1)
            for (int i = 0; i < 9; i++) {
#pragma omp ordered depend(sink : i - 1)
                runs++;
#pragma omp ordered depend(source)
            }
        }
        assert(runs == 9 * (before % 3 + 2));
    }
}

static double processor_milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

/* Prints the least processor time that one idle worker takes in a tenth of a second. */
static void idle(void) {
    double least = 1e9;
    for (int i = 0; i < 5; i++) {
        team(2);
        double before = processor_milliseconds();
        usleep(100000);
        double used = processor_milliseconds() - before;
        least = used < least ? used : least;
    }
    printf("%f\n", least);
}

static void *visit(void *unused) {
    assert(team(3) == 3);
    return unused;
}

static void visitors(void) {
    size_t settled = 0;
    for (int i = 0; i < 3000; i++) {
        pthread_t thread;
        assert(!pthread_create(&thread, NULL, visit, NULL) && !pthread_join(thread, NULL));
        settled = i == 500 ? mallinfo2().uordblks : settled;
    }
    /* A thread that has been joined may still be listed for a moment. */
    while (count_threads() > 1)
        usleep(1000);
    assert(mallinfo2().uordblks < settled + 20000);
}

static void exit_inside(void) {
#pragma omp parallel num_threads(4)
    {
        if (omp_get_thread_num() == 2)
            exit(0);
#pragma omp barrier
    }
    abort();
}

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
    if (!strcmp(argv[argc - 1], #name))                                                            \
    return name(), 0
    CASE(forks);
    CASE(default_team);
    CASE(no_threads);
    CASE(chained);
    CASE(deep);
    CASE(detached);
    CASE(doacross);
    CASE(idle);
    CASE(visitors);
    CASE(exit_inside);
    return 2;
}
