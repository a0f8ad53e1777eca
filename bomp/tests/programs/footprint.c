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

#ifdef __ARM_ARCH_6M__
static uint32_t mask;
void _critical_section_1_0_acquire(void) {
    uint32_t before;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(before)::"memory");
    mask = before;
}
void _critical_section_1_0_release(void) {
    __asm__ volatile("msr primask, %0" ::"r"(mask) : "memory");
}
#endif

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
