/* Merge sort of the given number of keys, with a task for each half. */
#include "example.h"
#include <string.h>

static void sort(uint32_t *keys, uint32_t *spare, int count) {
    if (count <= 64) {
        for (int i = 1, j; i < count; i++) {
            uint32_t key = keys[i];
            for (j = i; j > 0 && keys[j - 1] > key; j--)
                keys[j] = keys[j - 1];
            keys[j] = key;
        }
        return;
    }
    int half = count / 2;
#pragma omp task
    sort(keys, spare, half);
#pragma omp task
    sort(keys + half, spare + half, count - half);
#pragma omp taskwait
    for (int i = 0, j = half, k = 0; k < count; k++)
        spare[k] = j == count || (i < half && keys[i] <= keys[j]) ? keys[i++] : keys[j++];
    memcpy(keys, spare, count * sizeof *keys);
}

int main(int argc, char **argv) {
    int count = size_argument(argc, argv, 1, 5000, 100000000);
    uint32_t *keys = zeroed(2 * count, sizeof *keys);
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += scramble(keys[i] = scramble(i));
    double start = start_clock();
#pragma omp parallel
#pragma omp single
    sort(keys, keys + count, count);
    stop_clock(start);
    for (int i = 0; i < count; i++) {
        require(i == 0 || keys[i - 1] <= keys[i], "the order");
        sum -= scramble(keys[i]);
    }
    require(sum == 0, "keeping every key");
    printf("the median of %d keys is %lu\n", count, (unsigned long)keys[count / 2]);
}
