/* Loads the runtime when threads exist already, uses it from one, and unloads it as workers spin.
 */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static pthread_barrier_t loaded;
static void *library;
static _Atomic int count;

static void body(void *data) {
    count += 1 + ((int (*)(void))dlsym(library, "omp_get_thread_num"))();
}

static void *use(void *unused) {
    pthread_barrier_wait(&loaded);
    ((void (*)(void (*)(void *), void *, unsigned, unsigned))dlsym(library, "GOMP_parallel"))(
        body, NULL, 3, 0);
    assert(dlclose(library) == 0);
    usleep(2000);
    return unused;
}

int main(void) {
    pthread_barrier_init(&loaded, NULL, 2);
    for (int round = 1; round <= 20; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use, NULL);
        assert(round > 1 || !dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD));
        assert((library = dlopen("libgomp.so.1", RTLD_NOW)));
        pthread_barrier_wait(&loaded);
        pthread_join(thread, NULL);
        assert(count == 6 * round);
    }
}
