/* Conjugate gradients on a sparse matrix: Poisson's equation on a square of the given side. */
#include "example.h"

static int n, *starts, *columns;
static double *values;

static void assemble(int side) {
    int entries = 0;
    for (int row = 0; row < n; row++) {
        int neighbours[] = {row - side, row % side ? row - 1 : -1, row,
                            (row + 1) % side ? row + 1 : -1, row + side};
        for (int k = 0; k < 5; k++)
            if (neighbours[k] >= 0 && neighbours[k] < n) {
                columns[entries] = neighbours[k];
                values[entries++] = k == 2 ? 4 : -1;
            }
        starts[row + 1] = entries;
    }
}

/* Sets y to A x, and returns the dot product of x and y. */
static double multiply(const double *x, double *y) {
    double dot = 0;
#pragma omp parallel for reduction(+ : dot)
    for (int row = 0; row < n; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
        dot += sum * x[row];
    }
    return dot;
}

static double answer(int row) { return scramble(row) % 1000 / 1000.0; }

int main(int argc, char **argv) {
    int side = size_argument(argc, argv, 2, 24, 4000);
    n = side * side;
    starts = zeroed(n + 1, sizeof *starts);
    columns = zeroed(5 * n, sizeof *columns);
    values = zeroed(5 * n, sizeof *values);
    double *x = zeroed(4 * n, sizeof *x), *r = x + n, *p = r + n, *q = p + n, norm = 0;
    assemble(side);
    for (int i = 0; i < n; i++)
        p[i] = answer(i);

    double start = start_clock();
    multiply(p, r);
    for (int i = 0; i < n; i++) {
        p[i] = r[i];
        norm += r[i] * r[i];
    }
    for (int step = 0; norm > 1e-18; step++) {
        require(step < 100 * side, "converging");
        double alpha = norm / multiply(p, q), next = 0;
#pragma omp parallel for reduction(+ : next)
        for (int i = 0; i < n; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            next += r[i] * r[i];
        }
        double beta = next / norm;
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            p[i] = r[i] + beta * p[i];
        norm = next;
    }
    stop_clock(start);

    for (int i = 0; i < n; i++)
        require(fabs(x[i] - answer(i)) < 1e-5, "the solution");
    printf("solved for %d unknowns, each to within 0.00001\n", n);
}
