/* Prints the most bytes of stack that the initial thread uses for each kind of work. */
#include <stdio.h>

#define ROOM (256 << 10)
#define PAINT 0x5a

static int cells[64];

static void constructs(void) {
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic) ordered
        for (int i = 0; i < 64; i++) {
#pragma omp ordered
#pragma omp critical
            cells[i]++;
        }
#pragma omp masked
#pragma omp taskgroup
        for (int i = 0; i < 2000; i++) {
#pragma omp task depend(inout : cells[i % 64])
            cells[i % 64]++;
        }
#pragma omp masked
#pragma omp taskloop reduction(+ : cells[0])
        for (int i = 0; i < 64; i++)
            cells[0]++;
    }
}

static void make_next(int left) {
    for (int i = 0; i < (left % 1000 ? 1 : 300); i++) {
#pragma omp task
        if (left > 0 && i == 0)
            make_next(left - 1);
    }
}

static void chain(void) {
    for (int threads = 1; threads <= 3; threads += 2) {
#pragma omp parallel num_threads(threads)
#pragma omp masked
        make_next(5000);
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

__attribute__((noipa)) static int measure(void (*work)(void)) {
    repaint();
    work();
    volatile int bytes = repaint();
    return bytes;
}

int main(void) { printf("%d %d\n", measure(constructs), measure(chain)); }
