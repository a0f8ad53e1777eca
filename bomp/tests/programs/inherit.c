/* The lock of atomic updates and reductions is one for the whole process, and inherits priority. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS 6
#define UPDATES 20000
#define URGENT 5

static long double total;
static _Atomic int is_held, was_raised;

static void *update(void *unused) {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < UPDATES; i++) {
#pragma omp atomic
        total += 1;
    }
    return NULL;
}

/* As proc(5) has it: for a real-time thread, minus one less its priority. */
static int own_priority(void) {
    FILE *file = fopen("/proc/thread-self/stat", "r");
    int priority = 0;
    assert(file &&
           fscanf(file, "%*d %*s %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %*u %*u %*d %*d %d",
                  &priority) == 1);
    fclose(file);
    return priority;
}

static int add_once_raised(int a, int b) {
    is_held = 1;
    for (int polls = 0; polls < 30000 && !was_raised; polls++)
        usleep(1000), was_raised = own_priority() == -1 - URGENT;
    return a + b;
}
#pragma omp declare reduction(raised:int : omp_out = add_once_raised(omp_out, omp_in))

static void *wait_urgently(void *unused) {
    while (!is_held)
        usleep(1000);
#pragma omp atomic
    total += 1;
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, update, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(total == THREADS * UPDATES);

    pthread_create(threads, NULL, wait_urgently, NULL);
    if (pthread_setschedparam(*threads, SCHED_FIFO, &(struct sched_param){URGENT}))
        return puts("skipped: inheritance, as this user may not set a real-time priority"), 0;
    int sum = 0;
#pragma omp parallel num_threads(1) reduction(raised : sum)
    sum++;
    pthread_join(*threads, NULL);
    assert(was_raised && sum == 1 && own_priority() >= 0);
}
