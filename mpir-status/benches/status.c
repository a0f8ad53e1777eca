/* The bit operations of a status, as C would do them. */
#include <stddef.h>
#include <stdint.h>

struct status {
    uint32_t low, high;
    int source, tag, error;
};

void write_all(struct status *all, size_t length, uint32_t seed) {
    for (size_t i = 0; i < length; i++) {
        uint64_t count = (uint64_t)(seed ^ (uint32_t)i) << 20;
        all[i].low = count;
        all[i].high = (all[i].high & 1) | (uint32_t)(count >> 32) << 1;
        all[i].high = (all[i].high & ~1u) | (i & 1);
    }
}

uint64_t read_all(const struct status *all, size_t length) {
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += ((uint64_t)(all[i].high >> 1) << 32 | all[i].low) + (all[i].high & 1);
    return sum;
}
