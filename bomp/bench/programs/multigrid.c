/* Poisson's equation on a square of 2^N intervals a side, by V-cycles down to a single point. Every
 * sweep of every level is a region of its own. */
#include "../../examples/example.h"

enum { CYCLES = 12 };

struct level {
    int side;
    double *u, *f, *r;
};

#define AT(field, i, j) level->field[(i) * (level->side + 1) + (j)]

static inline double neighbours(const struct level *level, int i, int j) {
    return AT(u, i - 1, j) + AT(u, i + 1, j) + AT(u, i, j - 1) + AT(u, i, j + 1);
}

/* Red-black Gauss-Seidel. The right-hand side includes the square of the spacing. */
static void smooth(struct level *level) {
    for (int sweep = 0; sweep < 4; sweep++) {
#pragma omp parallel for
        for (int i = 1; i < level->side; i++)
            for (int j = 1 + (i + sweep) % 2; j < level->side; j += 2)
                AT(u, i, j) = (AT(f, i, j) + neighbours(level, i, j)) / 4;
    }
}

static double residual(struct level *level) {
    double norm = 0;
#pragma omp parallel for reduction(+ : norm)
    for (int i = 1; i < level->side; i++)
        for (int j = 1; j < level->side; j++) {
            double r = AT(r, i, j) = AT(f, i, j) + neighbours(level, i, j) - 4 * AT(u, i, j);
            norm += r * r;
        }
    return norm;
}

static void cycle(struct level *level) {
    smooth(level);
    if (level->side == 2)
        return;
    residual(level);
    struct level *coarse = level - 1;
    int width = coarse->side + 1;
#pragma omp parallel for
    for (int i = 2; i < level->side; i += 2)
        for (int j = 2; j < level->side; j += 2) {
            double sides = AT(r, i - 1, j) + AT(r, i + 1, j) + AT(r, i, j - 1) + AT(r, i, j + 1);
            double corners = AT(r, i - 1, j - 1) + AT(r, i - 1, j + 1) + AT(r, i + 1, j - 1) +
                             AT(r, i + 1, j + 1);
            coarse->f[i / 2 * width + j / 2] = AT(r, i, j) + sides / 2 + corners / 4;
            coarse->u[i / 2 * width + j / 2] = 0;
        }
    cycle(coarse);
#pragma omp parallel for
    for (int i = 1; i < level->side; i++) {
        const double *above = coarse->u + i / 2 * width, *below = coarse->u + (i + 1) / 2 * width;
        for (int j = 1; j < level->side; j++)
            AT(u, i, j) +=
                (above[j / 2] + above[(j + 1) / 2] + below[j / 2] + below[(j + 1) / 2]) / 4;
    }
    smooth(level);
}

int main(int argc, char **argv) {
    int depth = size_argument(argc, argv, 2, 5, 12),
        solves = depth < 10 ? 1 << (10 - depth) * 3 / 2 : 1;
    struct level levels[13], *level = &levels[depth];
    for (int k = 1; k <= depth; k++) {
        size_t points = ((1 << k) + 1) * ((1 << k) + 1);
        double *memory = zeroed(3 * points, sizeof *memory);
        levels[k] = (struct level){1 << k, memory, memory + points, memory + 2 * points};
    }

    double start = start_clock();
    for (int solve = 0; solve < solves; solve++) {
#pragma omp parallel for
        for (int i = 1; i < level->side; i++)
            for (int j = 1; j < level->side; j++)
                AT(f, i, j) = (i * 7 + j * 13 + solve) % 17 - 8, AT(u, i, j) = 0;
        double first = residual(level);
        for (int i = 0; i < CYCLES; i++)
            cycle(level);
        require(residual(level) < 1e-18 * first, "converging");
    }
    stop_clock(start);
    printf("solved %d problems on %d levels\n", solves, depth);
}
