/* What the programs about a process's life share. A case is chosen by name, and checks itself. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name)                                                                                 \
    if (!strcmp(argv[argc - 1], #name))                                                            \
    return name(), 0

static inline int team(int threads) {
    int count = 0;
#pragma omp parallel num_threads(threads) reduction(+ : count)
    count++;
    return count;
}

/* How many processors the calling thread may use. */
static inline int processors(void) {
    cpu_set_t set;
    assert(!sched_getaffinity(0, sizeof set, &set));
    return CPU_COUNT(&set);
}

/* One of them, or the last if there are too few. */
static inline int nth_processor(int n) {
    cpu_set_t set;
    int found = -1;
    assert(!sched_getaffinity(0, sizeof set, &set));
    for (int id = 0; id < CPU_SETSIZE && n >= 0; id++)
        if (CPU_ISSET(id, &set))
            found = id, n--;
    return found;
}

static inline void pin(int id) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(id, &set);
    assert(!sched_setaffinity(0, sizeof set, &set));
}

static inline void *on_thread(void *(*body)(void *)) {
    pthread_t thread;
    void *result;
    assert(!pthread_create(&thread, NULL, body, NULL) && !pthread_join(thread, &result));
    return result;
}

static inline void await_child(void) {
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static inline int count_threads(void) {
    int count = -2;
    DIR *directory = opendir("/proc/self/task");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* The test's time limit ends a wait that is in vain. */
static inline void await_threads(int most) {
    while (count_threads() > most)
        usleep(10000);
}
