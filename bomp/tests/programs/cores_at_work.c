/* Needs its data to be initialised and zeroed, and a thread on every core to run. */
#include <omp.h>
#include <stdio.h>

static volatile int hundred = 100, arrived, may_leave;
static char zeroes[64 << 10];

__attribute__((noinline)) void all_are_here(void) { may_leave = 1; }

int main(void) {
    int sum = hundred;
    for (unsigned i = 0; i < sizeof zeroes; i++)
        sum += ((volatile char *)zeroes)[i];
#pragma omp parallel
    {
        if (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST) == omp_get_num_threads())
            all_are_here();
        while (!may_leave) {
        }
    }
    printf("%d cores\n", arrived);
    return sum != 100;
}
