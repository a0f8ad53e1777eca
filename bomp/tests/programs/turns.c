/* A port with only the required slots, on which one thread runs at a time until it sleeps. */
#include <assert.h>
#include <bomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static struct thread {
    struct thread *next;
    sem_t turn;
    int is_signalled, is_blocked;
    void *pointer, *argument;
    void (*entry)(void *);
} first = {.next = &first}, *running = &first;

static void *get_tls(void *context) { return running->pointer; }
static void set_tls(void *context, void *pointer) { running->pointer = pointer; }
static uintptr_t get_thread(void *context) { return (uintptr_t)running; }
static void unpark(void *context, uintptr_t thread) { ((struct thread *)thread)->is_signalled = 1; }

static void pass_turn(void) {
    const struct thread *own = running;
    do
        running = running->next;
    while (running->is_blocked && !running->is_signalled && running != own);
    assert(!running->is_blocked || running->is_signalled);
    sem_post(&running->turn);
}

static void park(void *context, uint64_t timeout) {
    struct thread *own = running;
    own->is_blocked = timeout == BOMP_FOREVER;
    pass_turn();
    sem_wait(&own->turn);
    own->is_blocked = own->is_signalled = 0;
}

static void *live(void *record) {
    struct thread *own = record;
    sem_wait(&own->turn);
    own->entry(own->argument);
    own->is_blocked = 1, own->is_signalled = 0;
    pass_turn();
    return NULL;
}

static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *name) {
    struct thread *thread = malloc(sizeof *thread);
    *thread = (struct thread){.next = running->next, .entry = entry, .argument = argument};
    running->next = thread;
    pthread_t unused;
    return pthread_create(&unused, NULL, live, thread);
}

__attribute__((constructor)) static void install(void) {
    static char arena[64 << 20];
    struct bomp_table table = {.size = sizeof table,
                               .version = BOMP_VERSION,
                               .get_tls = get_tls,
                               .set_tls = set_tls,
                               .thread_create = thread_create,
                               .get_thread = get_thread,
                               .park = park,
                               .unpark = unpark};
    struct bomp_config config = {.size = sizeof config,
                                 .processors = 4,
                                 .arena = arena,
                                 .arena_size = sizeof arena,
                                 .settings = "OMP_NUM_THREADS=5"};
    assert(!bomp_check(&table, 4) && !bomp_install(&table, &config));
}
