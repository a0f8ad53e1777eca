/* Fourier transforms of a square of the given side, there and back, by the installed FFTW. */
#include "../../examples/example.h"
#include <fftw3.h>

int main(int argc, char **argv) {
    int side = size_argument(argc, argv, 2, 16, 4096), points = side * side;
    int rounds = 1 + 2000000 / points;
    fftw_complex *data = fftw_alloc_complex(points);
    require(data != NULL, "allocating memory");
    for (int i = 0; i < points; i++)
        data[i][0] = i % 7, data[i][1] = 0;

    double start = start_clock();
    require(fftw_init_threads(), "starting FFTW");
    fftw_plan_with_nthreads(omp_get_max_threads());
    fftw_plan there = fftw_plan_dft_2d(side, side, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_plan back = fftw_plan_dft_2d(side, side, data, data, FFTW_BACKWARD, FFTW_ESTIMATE);
    for (int round = 0; round < rounds; round++) {
        fftw_execute(there);
        fftw_execute(back);
#pragma omp parallel for
        for (int i = 0; i < points; i++)
            data[i][0] /= points, data[i][1] /= points;
    }
    stop_clock(start);
    for (int i = 0; i < points; i++)
        require(fabs(data[i][0] - i % 7) < 1e-6, "the round trip");
    printf("transformed %d points %d times\n", points, 2 * rounds);
}
