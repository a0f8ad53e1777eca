/* team SIZE: fails unless a loop gets a team of that size. */
#include <omp.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int size = atoi(argv[1]), sum = 0;
#pragma omp parallel for num_threads(size) reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += omp_get_num_threads();
    return sum != 100 * size;
}
