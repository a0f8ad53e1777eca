/* A port for bare cores, each of which is here a POSIX thread. */
#include <assert.h>
#include <bomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CORES 3

static _Thread_local uint32_t own;
static sem_t wake_ups[CORES];
static _Atomic long stacks, switches;

static uint32_t current(void *context) { return own; }
static void unpark(void *context, uint32_t core) { sem_post(&wake_ups[core]); }
static void switching_to(void *context, void *stack, size_t size) { switches += stack && size; }
static void free_stack(void *context, void *stack, size_t size) {
    stacks--;
    free(stack);
}
static const char *setting(void *context, const char *name) { return getenv(name); }

static void park(void *context, uint64_t timeout) {
    if (timeout == BOMP_FOREVER)
        sem_wait(&wake_ups[own]);
    else if (sem_trywait(&wake_ups[own]) != 0)
        usleep(50);
}

static void *alloc_stack(void *context, size_t *size) {
    *size = *size ? (*size + 15) / 16 * 16 : 256 << 10;
    stacks++;
    return aligned_alloc(16, *size);
}

static const struct bomp_cores cores = {
    .size = sizeof cores,
    .count = CORES,
    .current = current,
    .park = park,
    .unpark = unpark,
    .alloc_stack = alloc_stack,
    .free_stack = free_stack,
    .switching_to = switching_to,
    .setting = setting,
};

static void *serve(void *core) {
    own = (uintptr_t)core;
    puts(bomp_smp_serve(&cores));
    abort();
}

static void finish(void) {
    assert(stacks >= 6 && switches > 0);
    bomp_shutdown();
    assert(stacks == 0);
}

__attribute__((constructor)) static void start(void) {
    static char arena[4 << 20];
    struct bomp_config config = {
        .size = sizeof config, .processors = CORES, .arena = arena, .arena_size = sizeof arena};
    struct bomp_cores broken = cores;
    broken.unpark = NULL;
    assert(!strcmp(bomp_smp_install(&broken, &config), "the cores lack the slot unpark"));
    for (uintptr_t core = 1; core < CORES; core++)
        pthread_create(&(pthread_t){0}, NULL, serve, (void *)core);
    assert(!bomp_smp_check(&cores) && !bomp_smp_install(&cores, &config));
    atexit(finish);
}
