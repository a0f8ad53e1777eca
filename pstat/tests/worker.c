/* Two threads compute, sleep, touch memory and write. Then the process prints its pid, and stays as
 * it is until its input ends. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 16 << 20 };
static pthread_barrier_t done;

static void *work(void *is_second) {
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    for (int i = 0; i < SIZE; i += 4096)
        memory[i] = 1;
    if (write(open("/dev/null", O_WRONLY), memory, is_second ? 5000 : 70000) < 0)
        exit(1);
    for (int i = 0; i < 100; i++)
        usleep(100);
    struct timespec used = {0};
    while (used.tv_sec == 0 && used.tv_nsec < 150000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    pthread_barrier_wait(&done);
    munmap(memory, SIZE);
    pthread_barrier_wait(&done);
    if (is_second)
        pause();
    return NULL;
}

int main(void) {
    pthread_t second;
    pthread_barrier_init(&done, NULL, 2);
    pthread_create(&second, NULL, work, &second);
    pthread_setname_np(second, "second");
    work(NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
