/* Shows what a real MPI library puts in statuses, and what it reads from those in its arguments.
 * Each line is a label, the library's reading of a status, and the status as Fortran's integers. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = sizeof(MPI_Status) / sizeof(int) };

static void show(const char *label, MPI_Status *status) {
    int cancelled, ints, class, words[WORDS];
    MPI_Count bytes;
    MPI_Test_cancelled(status, &cancelled);
    MPI_Get_count(status, MPI_INT, &ints);
    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    MPI_Error_class(status->MPI_ERROR, &class);
    int source = status->MPI_SOURCE, tag = status->MPI_TAG;
    printf("%s ", label);
    printf(source == MPI_ANY_SOURCE  ? "Any "
           : source == MPI_PROC_NULL ? "ProcNull "
                                     : "Rank(%d) ",
           source);
    printf(tag == MPI_ANY_TAG ? "Any " : "Value(%d) ", tag);
    printf("%s ", class == MPI_SUCCESS         ? "Success"
                  : class == MPI_ERR_TRUNCATE  ? "Truncate"
                  : class == MPI_ERR_PENDING   ? "Pending"
                  : class == MPI_ERR_IN_STATUS ? "InStatus"
                                               : "Other");
    printf("%lld %d %d:", (long long)bytes, ints, cancelled);
#ifdef MPI_ABI_VERSION
    memcpy(words, status, sizeof words);
#else
    MPI_Status_c2f(status, words);
    if (memcmp(words, status, sizeof words))
        MPI_Abort(MPI_COMM_WORLD, 1);
#endif
    for (int i = 0; i < WORDS; i++)
        printf(" %d", words[i]);
    puts("");
}

/* Receives into statuses that are full of garbage, and shows them as the library leaves them. */
static void receive_into_garbage(void) {
    for (int byte = 0; byte < 256; byte++) {
        int data[10], words[WORDS];
        MPI_Status status;
        memset(&status, byte, sizeof status);
        MPI_Recv(data, 10, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &status);
        memcpy(words, &status, sizeof words);
        printf("garbage:");
        for (int i = 0; i < WORDS; i++)
            printf(" %d", words[i]);
        puts("");
    }
}

/* A class's number, and the class that the library finds in that number. */
static void show_class(int code) {
    int class = -1;
    MPI_Error_class(code, &class);
    printf("class: %d %d\n", code, class);
}

static void fill_statuses(void) {
    int data[10];
    MPI_Status status = {0};
    MPI_Request request;
    MPI_Recv(data, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    show("receive", &status);
    MPI_Recv(data, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD, &status);
    show("proc-null", &status);
    MPI_Irecv(data, 1, MPI_INT, 1, 99, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    show("cancel", &status);
    MPI_Wait(&request, &status);
    show("null-request", &status);
    for (int power = 31; power <= 62; power += power == 31 ? 1 : 30)
        for (int offset = -4; offset <= 4; offset++) {
            MPI_Status_set_elements_x(&status, MPI_BYTE, (1LL << power) + offset);
            MPI_Status_set_cancelled(&status, offset & 1);
            show("count", &status);
        }
    MPI_Irecv(data, 1, MPI_INT, 1, 8, MPI_COMM_WORLD, &request);
    MPI_Waitall(1, &request, &status);
    show("truncate", &status);
    printf("ignore %d %d:\n", (int)(size_t)MPI_STATUS_IGNORE, (int)(size_t)MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
    int rank, data[7] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        MPI_Send(data, 7, MPI_INT, 0, 42, MPI_COMM_WORLD);
        MPI_Send(data, 7, MPI_INT, 0, 8, MPI_COMM_WORLD);
        for (int byte = 0; byte < 256; byte++)
            MPI_Send(data, 3, MPI_INT, 0, 9, MPI_COMM_WORLD);
    } else {
        fill_statuses();
        receive_into_garbage();
#include "classes.h"
        for (int first = 1; first + WORDS <= argc; first += WORDS) {
            int words[WORDS];
            MPI_Status status;
            for (int i = 0; i < WORDS; i++)
                words[i] = atoi(argv[first + i]);
            // cppcheck-suppress uninitvar ; WORDS is not zero
            memcpy(&status, words, sizeof status);
            show("given", &status);
        }
    }
    return MPI_Finalize();
}
