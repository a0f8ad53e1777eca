/* Heat spreading on a square of the given side, with a short region for each step. */
#include "example.h"

int main(int argc, char **argv) {
    int side = size_argument(argc, argv, 4, 16, 4000), steps = side * side / 2;
    double(*now)[side] = zeroed(side, sizeof *now), (*next)[side] = zeroed(side, sizeof *next);
    /* This shape only fades, by a known factor at each step. */
    double angle = acos(-1) / (side - 1), factor = (1 + cos(angle)) / 2;
    for (int i = 1; i < side - 1; i++)
        for (int j = 1; j < side - 1; j++)
            now[i][j] = sin(i * angle) * sin(j * angle);
    double first = now[side / 2][side / 3];

    double start = start_clock();
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (int i = 1; i < side - 1; i++)
            for (int j = 1; j < side - 1; j++)
                next[i][j] = now[i][j] / 2 +
                             (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 8;
        void *old = now;
        now = next;
        next = old;
    }
    stop_clock(start);

    double left = now[side / 2][side / 3] / first;
    require(fabs(left / pow(factor, steps) - 1) < 1e-9, "the rate of fading");
    printf("after %d steps %.6f of the heat is left\n", steps, left);
}
