/* Three threads a core, none of which ever calls the runtime to wait. */
#include <assert.h>
#include <complex.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local int mine = -1;
static volatile double start = 1.25;

/* It keeps many registers busy, of every kind. */
__attribute__((noinline)) static long double churn(int seed) {
    float singles[8];
    double complex rotating = start;
    long double wide = start;
    unsigned long bits = seed;
    for (int i = 0; i < 8; i++)
        singles[i] = start + i + seed;
    for (int step = 0; step < 300; step++) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            singles[i] = singles[i] * 0.5f + singles[(i + 3) % 8] * 0.25f + 1;
        rotating /= 0.6 + 0.8 * I * start / 1.25;
        bits = bits * 31 + (bits >> 7 > (unsigned long)step);
        wide = wide * 0.75 + singles[step % 8];
    }
    assert(cabs(rotating) > 1.249 && cabs(rotating) < 1.251);
    return wide + creal(rotating) + bits % 1000;
}

int main(void) {
    int threads = 3 * omp_get_num_procs();
    long double expected[24] = {0};
    atomic_int turn = 0;
    for (int i = 0; i < threads; i++)
        expected[i] = churn(i);
#pragma omp parallel num_threads(threads)
    {
        mine = omp_get_thread_num();
        for (int step = mine; step < 4 * threads; step += threads) {
            while (turn != step) {
                char *text = malloc(40 + mine);
                sprintf(text, "%d", mine);
                assert(churn(mine) == expected[mine] && atoi(text) == omp_get_thread_num());
                free(text);
            }
            turn++;
        }
    }
    printf("%d turns\n", turn);

    /* The stacks of threads that have ended go to other threads, and back to malloc. */
    for (int round = 0; round < 40; round++) {
        int team = 0;
#pragma omp parallel num_threads(2 + round % 3 * 15) reduction(+ : team)
        team++;
        assert(team == 2 + round % 3 * 15 && !omp_pause_resource_all(omp_pause_hard));
    }
    void *volatile memory = malloc(sizeof(void *) == 4 ? 14 << 20 : 1);
    assert(memory);
}
