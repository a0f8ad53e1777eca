/* Counts what the runtime asks of a port after bomp_warm_up, and what bomp_thread_deleted leaves.
 */
#include <assert.h>
#include <bomp.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#define TASKS 700
#define TASK_BYTES 200

static _Thread_local void *pointer;
static _Thread_local sem_t wake_up;
static _Atomic long requests, blocks, threads;

static void *get_tls(void *context) { return pointer; }
static void set_tls(void *context, void *value) { pointer = value; }
static uintptr_t get_thread(void *context) { return (uintptr_t)&wake_up; }
static void unpark(void *context, uintptr_t thread) { sem_post((sem_t *)thread); }

static void park(void *context, uint64_t timeout) {
    if (timeout == BOMP_FOREVER)
        sem_wait(&wake_up);
    else if (sem_trywait(&wake_up) != 0)
        usleep(50);
}

static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *name) {
    requests++;
    threads++;
    return pthread_create((pthread_t *)name, NULL, (void *(*)(void *))entry, argument);
}

static void thread_join(void *context, uintptr_t name) { pthread_join(name, NULL), threads--; }

static void *allocate(void *context, size_t size, size_t alignment) {
    void *memory;
    requests++;
    blocks++;
    return posix_memalign(&memory, alignment < 8 ? 8 : alignment, size) ? NULL : memory;
}

static void release(void *context, void *memory, size_t size, size_t alignment) {
    requests++;
    blocks--;
    free(memory);
}

static int fibonacci(int n) {
    int a = n, b = 0;
    if (n >= 2) {
#pragma omp task shared(a)
        a = fibonacci(n - 1);
#pragma omp task shared(b)
        b = fibonacci(n - 2);
#pragma omp taskwait
    }
    return a + b;
}

/* Each region makes fewer than TASKS tasks. They come from another thread each time. */
static void regions(int size, int round) {
    long sum = 0, count = 0;
    struct {
        char bytes[TASK_BYTES - sizeof(void *)];
    } large = {{1}};
#pragma omp parallel num_threads(size)
    {
        for (int loop = 0; loop < 5; loop++) {
#pragma omp for schedule(dynamic) reduction(+ : sum, count) nowait
            for (int i = 0; i < 20; i++)
                sum += i, count++;
        }
#pragma omp barrier
#pragma omp masked filter(round % size)
#pragma omp taskgroup
        for (int i = 1; i < TASKS; i++) {
#pragma omp task firstprivate(large)
#pragma omp critical
            count += large.bytes[0];
        }
    }
    assert(sum == 950 && count == 99 + TASKS);
#pragma omp parallel num_threads(size)
#pragma omp single
    assert(fibonacci(12) == 144);
}

static void *outside(void *unused) {
    regions(3, 0);
    return pointer;
}

static void *inside(void *unused) {
#pragma omp parallel num_threads(1)
    pthread_exit(pointer);
    return NULL;
}

static int delete (void *(*life)(void *)) {
    pthread_t thread;
    void *left;
    pthread_create(&thread, NULL, life, NULL);
    pthread_join(thread, &left);
    return bomp_thread_deleted(left);
}

int main(void) {
    struct bomp_table table = {.size = sizeof table,
                               .version = BOMP_VERSION,
                               .get_tls = get_tls,
                               .set_tls = set_tls,
                               .thread_create = thread_create,
                               .get_thread = get_thread,
                               .park = park,
                               .unpark = unpark,
                               .thread_join = thread_join,
                               .alloc = allocate,
                               .free = release};
    struct bomp_config config = {.size = sizeof config, .processors = 2};
    assert(!bomp_install(&table, &config));
    assert(delete (outside) == 0 && requests > 0 && blocks == 0 && threads == 0);
    assert(bomp_thread_deleted(NULL) == 0 && bomp_warm_up(2, 1, 481) != 0);
    for (int size = 1; size <= 4; size++) {
        assert(bomp_warm_up(size, TASKS, TASK_BYTES) == 0);
        requests = 0;
        for (int round = 0; round < 40; round++)
            regions(size, round);
        assert(requests == 0);
    }
    bomp_thread_ended();
    assert(blocks == 0 && threads == 0 && delete (inside) != 0);
    bomp_shutdown();
}
