/* Each rank adds up its share of the squares on a team, and the ranks add up their sums. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
    int provided, rank, ranks;
    long own[2] = {0}, all[2];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic, 100) reduction(+ : own[0])
        for (long i = rank; i < 100000; i += ranks)
            own[0] += i * i;
#pragma omp master
        {
            own[1] = omp_get_num_threads();
            MPI_Allreduce(own, all, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    if (rank == 0)
        printf("%ld by %ld threads\n", all[0], all[1]);
    return MPI_Finalize();
}
