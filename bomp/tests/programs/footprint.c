/* One parallel loop on a microcontroller. Built without OpenMP, it is what the runtime is not. */
#include <bomp.h>

volatile int squares[16];

#ifdef _OPENMP
static void *pointer;
static _Alignas(64) char arena[ARENA];

static void *get_tls(void *context) { return pointer; }
static void set_tls(void *context, void *value) { pointer = value; }
static void wait(void *context, const uint32_t *word, uint32_t expected, uint64_t timeout) {}
static void wake(void *context, const uint32_t *word, uint32_t count) {}
static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *thread) {
    return 1;
}

static const struct bomp_table table = {.size = sizeof table,
                                        .version = BOMP_VERSION,
                                        .get_tls = get_tls,
                                        .set_tls = set_tls,
                                        .thread_create = thread_create,
                                        .wait = wait,
                                        .wake = wake};
static const struct bomp_config config = {
    .size = sizeof config, .processors = 1, .arena = arena, .arena_size = sizeof arena};
#endif

int main(void) {
#ifdef _OPENMP
    if (INSTALL(&table, &config))
        return 2;
#endif
#pragma omp parallel for
    for (int i = 0; i < 16; i++)
        squares[i] = i * i;
    return squares[15] != 225;
}
