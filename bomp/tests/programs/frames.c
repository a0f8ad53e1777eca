/* Prints the most bytes of stack that each kind of task, made to any depth, takes from a thread.
 * The port's slots need no stack, so that is the runtime's own frames and those of the small tasks
 * here. The argument is the size of stack that the port reports, or zero for none. */
#include <bomp.h>
#include <stdio.h>
#include <stdlib.h>

#define ROOM (32 << 10)
#define PAINT 0x5a
#define DEPTH 5000

static void *pointer;
static uintptr_t limit;
static int links, cell;

static void *get_tls(void *context) { return pointer; }
static void set_tls(void *context, void *value) { pointer = value; }
static void wait(void *context, const uint32_t *word, uint32_t expected, uint64_t timeout) {}
static void wake(void *context, const uint32_t *word, uint32_t count) {}
static uintptr_t stack_limit(void *context) { return limit; }
static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *thread) {
    return 1;
}

static void plain(void) {
    if (++links < DEPTH) {
#pragma omp task
        plain();
    }
}

static void dependent(void) {
    if (++links < DEPTH) {
#pragma omp task depend(inout : cell)
        cell++;
#pragma omp task depend(inout : cell)
        dependent();
    }
}

static void urgent(void) {
    if (++links < DEPTH) {
#pragma omp task priority(1) untied mergeable
        urgent();
    }
}

static void looped(void) {
    if (++links < DEPTH) {
#pragma omp taskloop nogroup num_tasks(2)
        for (int i = 0; i < 2; i++)
            if (i == 1)
                looped();
    }
}

/* Tasks run inline only once the queue is full. */
__attribute__((noipa)) static void chain(void (*first)(void)) {
    links = 0;
#pragma omp parallel num_threads(1)
    {
        for (int i = 0; i < 300; i++) {
#pragma omp task
            cell++;
        }
        first();
    }
}

/* Paints the stack below the caller, and says how much of the last coat was gone. */
__attribute__((noipa)) static int repaint(void) {
    char room[ROOM];
    volatile char *bytes = room;
    __asm__("" : "+r"(bytes));
    int untouched = 0;
    while (untouched < ROOM && bytes[untouched] == PAINT)
        untouched++;
    for (int i = 0; i < ROOM; i++)
        bytes[i] = PAINT;
    return ROOM - untouched;
}

int main(int argc, char **argv) {
    static char arena[sizeof(void *) << 20];
    struct bomp_table table = {.size = sizeof table,
                               .version = BOMP_VERSION,
                               .get_tls = get_tls,
                               .set_tls = set_tls,
                               .thread_create = thread_create,
                               .wait = wait,
                               .wake = wake,
                               .stack_limit = stack_limit};
    struct bomp_config config = {.size = sizeof config,
                                 .processors = 1,
                                 .arena = arena,
                                 .arena_size = sizeof arena,
                                 .settings = "OMP_MAX_TASK_PRIORITY=1"};
    size_t size = atoi(argv[argc - 1]);
    limit = size ? (uintptr_t)&table - size : 0;
    bomp_shutdown();
    if (bomp_install(&table, &config) || bomp_warm_up(1, 0, 0))
        return 2;
    void (*const kinds[])(void) = {plain, dependent, urgent, looped};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        repaint();
        chain(kinds[kind]);
        int used = repaint();
        printf("%d ", links == DEPTH ? used : -1);
    }
    puts("");
    bomp_shutdown();
}
