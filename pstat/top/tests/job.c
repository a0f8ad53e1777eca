/* A job in which rank 2 is busy and the others sleep, until the file in its argument exists. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("started");
    fflush(stdout);
    while (access(argv[1], F_OK))
        if (rank != 2)
            usleep(50000);
    return MPI_Finalize();
}
