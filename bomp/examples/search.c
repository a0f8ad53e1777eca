/* The size of a very unbalanced random tree, whose root has the given number of children. Every
 * node is a task, which does not wait for its children. */
#include "example.h"

static long visited;
#pragma omp threadprivate(visited)

/* On average a node has just under one child, so most branches die at once and a few are huge. */
static int children(uint64_t node) { return node % 1000 < 249 ? 4 : 0; }

static void visit(uint64_t node, int count) {
    visited++;
    for (int i = 0; i < count; i++) {
        uint64_t child = scramble(node + i + 1);
#pragma omp task
        visit(child, children(child));
    }
}

static long count_serially(uint64_t node, int count) {
    long size = 1;
    for (int i = 0; i < count; i++)
        size += count_serially(scramble(node + i + 1), children(scramble(node + i + 1)));
    return size;
}

int main(int argc, char **argv) {
    int width = size_argument(argc, argv, 1, 40, 1000000);
    long size = 0;
    double start = start_clock();
#pragma omp parallel reduction(+ : size)
    {
#pragma omp single
        visit(0, width);
        size += visited;
    }
    stop_clock(start);
    require(size == count_serially(0, width), "the size");
    printf("the tree has %ld nodes\n", size);
}
