/* Says how large a team is, and how many OpenMP runtimes the process has mapped. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

void report(void) {
    int threads = 0, keel = 0, others = 0;
#pragma omp parallel
    __atomic_store_n(&threads, omp_get_num_threads(), __ATOMIC_RELAXED);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1000]; maps && fgets(line, sizeof line, maps);) {
        const char *name = strrchr(line, '/');
        if (name && strstr(line, " r-xp ") &&
            (strstr(name, "omp.so") || strstr(name, "gomp-") || strstr(name, "libthreads")))
            ++*(strstr(line, "/moved here/") ? &keel : &others);
    }
    printf("%d threads, %d Keel, %d others\n", threads, keel, others);
    fflush(stdout);
    if (maps)
        fclose(maps);
}

int main(void) { report(); }
