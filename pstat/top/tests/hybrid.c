/* A job whose threads all compute for two seconds. */
#include <mpi.h>
#include <omp.h>

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    double end = omp_get_wtime() + 2;
#pragma omp parallel
    while (omp_get_wtime() < end)
        continue;
    return MPI_Finalize();
}
