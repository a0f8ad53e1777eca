/* Cholesky factorisation of a matrix of about the given order, in tiles with dependences. */
#include "example.h"

enum { TILE = 16 };
typedef double tile[TILE][TILE];

/* Solves for b against the factor of a diagonal tile, or factors that tile if b is the same. */
static void solve(tile factor, tile b) {
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < (b == factor ? i + 1 : TILE); j++) {
            double rest = b[i][j];
            for (int k = 0; k < j; k++)
                rest -= b[i][k] * factor[j][k];
            b[i][j] = b == factor && i == j ? sqrt(rest) : rest / factor[j][j];
        }
}

static void update(tile a, tile b, tile c) {
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) {
            double sum = 0;
            for (int k = 0; k < TILE; k++)
                sum += a[i][k] * b[j][k];
            c[i][j] -= sum;
        }
}

int main(int argc, char **argv) {
    int tiles = size_argument(argc, argv, TILE, 80, 8192) / TILE, order = tiles * TILE;
    tile(*a)[tiles] = zeroed(tiles, sizeof *a);
    /* The factor of this matrix is a triangle of ones. */
    for (int i = 0; i < order; i++)
        for (int j = 0; j <= i; j++)
            a[i / TILE][j / TILE][i % TILE][j % TILE] = j + 1;

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (int k = 0; k < tiles; k++) {
        for (int i = k; i < tiles; i++) {
#pragma omp task depend(in : a[k][k]) depend(inout : a[i][k])
            solve(a[k][k], a[i][k]);
        }
        for (int i = k + 1; i < tiles; i++)
            for (int j = k + 1; j <= i; j++) {
#pragma omp task depend(in : a[i][k], a[j][k]) depend(inout : a[i][j])
                update(a[i][k], a[j][k], a[i][j]);
            }
    }
    stop_clock(start);

    for (int i = 0; i < order; i++)
        for (int j = 0; j <= i; j++)
            require(a[i / TILE][j / TILE][i % TILE][j % TILE] == 1, "the factor");
    printf("factored a matrix of order %d\n", order);
}
