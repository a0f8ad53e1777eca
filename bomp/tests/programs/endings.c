/* Ends in the way that its argument names, on a worker. */
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    puts("before");
#pragma omp parallel num_threads(2)
#pragma omp masked filter(1)
    {
        assert(strcmp(argv[1], "assertion") != 0);
        if (!strcmp(argv[1], "trap"))
            *(volatile int *)(-16L) = 0;
        if (!strcmp(argv[1], "exit"))
            exit(9);
    }
}
