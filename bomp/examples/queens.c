/* The ways to place queens on a board of the given side, with a task for every placement. */
#include "example.h"

static long place(unsigned free, unsigned left, unsigned right) {
    long ways[16], total = !free;
    int count = 0;
    for (unsigned open = free & ~left & ~right; open; open &= open - 1, count++) {
        unsigned queen = open & -open;
#pragma omp task shared(ways)
        ways[count] = place(free ^ queen, (left | queen) << 1, (right | queen) >> 1);
    }
#pragma omp taskwait
    while (count--)
        // cppcheck-suppress uninitvar ; the tasks have written them
        total += ways[count];
    return total;
}

int main(int argc, char **argv) {
    static const long known[] = {1,  1,   0,   0,    2,     10,    4,     40,
                                 92, 352, 724, 2680, 14200, 73712, 365596};
    int side = size_argument(argc, argv, 1, 7, 14);
    long ways;
    double start = start_clock();
#pragma omp parallel
#pragma omp single
    ways = place((1u << side) - 1, 0, 0);
    stop_clock(start);
    require(ways == known[side], "the count");
    printf("%d queens can stand in %ld ways\n", side, ways);
}
