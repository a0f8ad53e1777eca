/* A port onto POSIX threads, with only the required slots. Link it with any OpenMP program. */
#include <bomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local void *pointer;
static _Thread_local sem_t wake_up; /* Zeroed, as sem_init would leave it on Linux. */

static void *get_tls(void *context) { return pointer; }
static void set_tls(void *context, void *value) { pointer = value; }
static uintptr_t get_thread(void *context) { return (uintptr_t)&wake_up; }
static void unpark(void *context, uintptr_t thread) { sem_post((sem_t *)thread); }

static void park(void *context, uint64_t timeout) {
    if (timeout == BOMP_FOREVER)
        sem_wait(&wake_up);
    else if (sem_trywait(&wake_up) != 0)
        usleep(50); /* A sleep may end early. */
}

static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *name) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, (void *(*)(void *))entry, argument);
    return error ? error : pthread_detach(thread);
}

__attribute__((constructor)) static void install(void) {
    static char arena[16 << 20];
    struct bomp_table table = {
        .size = sizeof table,
        .version = BOMP_VERSION,
        .get_tls = get_tls,
        .set_tls = set_tls,
        .thread_create = thread_create,
        .get_thread = get_thread,
        .park = park,
        .unpark = unpark,
    };
    struct bomp_config config = {
        .size = sizeof config,
        .processors = sysconf(_SC_NPROCESSORS_ONLN),
        .arena = arena,
        .arena_size = sizeof arena,
    };
    const char *fault = bomp_check(&table, config.processors);
    if (fault || (fault = bomp_install(&table, &config))) {
        fprintf(stderr, "%s\n", fault);
        exit(1);
    }
}
