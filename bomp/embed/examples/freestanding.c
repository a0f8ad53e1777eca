/* A whole kernel, with no C library and no firmware, for four harts of QEMU's RISC-V `virt`. Each
 * hart is one thread. It counts primes, and the emulator's exit status says whether it is right. */
#include <bomp.h>
#include <omp.h>

#define HARTS 4
#define SOFTWARE_INTERRUPT ((volatile uint32_t *)0x2000000)
#define TIME (*(volatile uint64_t *)0x200bff8)
#define CONSOLE (*(volatile char *)0x10000000)
#define POWER (*(volatile uint32_t *)0x100000)

static struct hart {
    void *pointer, *argument;
    void (*_Atomic entry)(void *);
} harts[HARTS];

_Alignas(16) char stacks[HARTS][1 << 16];

/* The section goes at 0x80000000. A software interrupt ends a wfi, but is never taken. */
__asm__(".pushsection .entry, \"ax\"; .globl _start\n"
        "_start: li t0, 1 << 13; csrs mstatus, t0; csrsi mie, 8; csrr a0, mhartid\n"
        "addi t0, a0, 1; slli t0, t0, 16; la sp, stacks; add sp, sp, t0; tail start; .popsection");

static uintptr_t get_thread(void *context) {
    uintptr_t hart;
    __asm__("csrr %0, mhartid" : "=r"(hart));
    return hart;
}

static void *get_tls(void *context) { return harts[get_thread(0)].pointer; }
static void set_tls(void *context, void *pointer) { harts[get_thread(0)].pointer = pointer; }
static uint64_t nanos(void *context) { return TIME * 100; }

static void park(void *context, uint64_t timeout) {
    if (timeout == BOMP_FOREVER)
        __asm__ volatile("wfi");
    SOFTWARE_INTERRUPT[get_thread(0)] = 0;
    __asm__ volatile("fence" ::: "memory");
}

static void unpark(void *context, uintptr_t hart) {
    __asm__ volatile("fence" ::: "memory");
    SOFTWARE_INTERRUPT[hart] = 1;
}

/* Only hart 0 starts threads, as regions do not nest here. */
static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *thread) {
    if (processor == 0 || harts[processor].entry)
        return 1;
    harts[processor].argument = argument;
    harts[processor].entry = entry;
    unpark(context, *thread = processor);
    return 0;
}

static void thread_join(void *context, uintptr_t hart) {
    while (harts[hart].entry) {
    }
}

static void message(void *context, const char *text, size_t length) {
    while (length--)
        CONSOLE = *text++;
}

static void finish(const char *line, uint32_t status) {
    while (*line)
        CONSOLE = *line++;
    CONSOLE = '\n';
    POWER = status << 16 | 0x3333;
}

static void fail(void *context) { finish("aborted", 1); }

static int count_primes(int limit) {
    int primes = 0;
#pragma omp parallel for schedule(dynamic, 50) reduction(+ : primes)
    for (int n = 2; n < limit; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor)
            divisor++;
        primes += divisor * divisor > n && omp_get_num_threads() == HARTS;
    }
    return primes;
}

void start(uintptr_t hart) {
    while (hart != 0) {
        park(0, BOMP_FOREVER);
        if (harts[hart].entry) {
            harts[hart].entry(harts[hart].argument);
            harts[hart].entry = NULL;
        }
    }
    static char arena[64 << 10];
    static const struct bomp_table table = {
        .size = sizeof table,
        .version = BOMP_VERSION,
        .get_tls = get_tls,
        .set_tls = set_tls,
        .thread_create = thread_create,
        .get_thread = get_thread,
        .park = park,
        .unpark = unpark,
        .thread_join = thread_join,
        .nanos = nanos,
        .message = message,
        .abort = fail,
    };
    static const struct bomp_config config = {
        .size = sizeof config,
        .processors = HARTS,
        .arena = arena,
        .arena_size = sizeof arena,
    };
    const char *fault = bomp_check(&table, HARTS);
    if (fault || (fault = bomp_install(&table, &config)))
        finish(fault, 1);
    else if (count_primes(100000) != 9592 || omp_get_wtime() <= 0)
        finish("wrong", 1);
    else
        finish("9592 primes, on four harts", 0);
}
