/* Tries each use of a device number in a child process, and prints its result or X if it stopped.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USES = 16 };

static int use(int which, int device) {
    char a[8] = {0}, b[8] = {0};
    int result = 0;
    switch (which) {
    case 0:
#pragma omp target device(device) map(tofrom : result)
        result = 1;
        return result;
    case 1:
        omp_set_default_device(device);
#pragma omp target map(tofrom : result)
        result = 1;
        return result;
    case 2:
#pragma omp target device(device) if (result) map(tofrom : result)
        result = 1;
        return result;
    case 3:
#pragma omp target data device(device) map(a)
        result = 1;
        return result;
    case 4:
        return omp_target_alloc(0, device) != NULL;
    case 5:
        return omp_target_is_present(a, device);
    case 6:
        return omp_target_is_present(NULL, device);
    case 7:
        return omp_target_is_accessible(a, 1, device);
    case 8:
        return omp_target_is_accessible(a, 0, device);
    case 9:
        return omp_get_mapped_ptr(a, device) == a;
    case 10:
        return omp_target_memcpy(a, b, 1, 0, 0, device, 0) == 0;
    case 11:
        return omp_target_associate_ptr(a, b, 1, 0, device) == 0;
    case 12:
        return omp_get_uid_from_device(device) != NULL;
    case 13:
        return omp_pause_resource(omp_pause_soft, device) == 0;
    case 14:
#pragma omp teams reduction(+ : result)
        result++;
        return result;
    default:
        omp_set_num_teams(5);
#pragma omp target teams device(device) map(tofrom : result) reduction(+ : result)
        result++;
        return result;
    }
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int which = 0; which < USES && argc == 2; which++) {
        int status;
        if (fork() == 0)
            _exit(100 + use(which, atoi(argv[1])));
        wait(&status);
        int result = WIFEXITED(status) ? WEXITSTATUS(status) - 100 : -1;
        putchar(result < 0 ? 'X' : '0' + result);
        fflush(stdout);
    }
}
