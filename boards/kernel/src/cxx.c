/* What C++ with no exceptions and no standard library needs: new, delete and local statics. */
#include <stdint.h>
#include <stdlib.h>

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define NAMED(name, target) __asm__(name) __attribute__((weak, alias(#target)))

static void *allocate(size_t size) { return malloc(size ? size : 1) ?: (abort(), NULL); }
static void release(void *memory) { free(memory); }

void *new_one(size_t) NAMED("_Znw" SIZE, allocate);
void *new_array(size_t) NAMED("_Zna" SIZE, allocate);
void delete_one(void *) NAMED("_ZdlPv", release);
void delete_array(void *) NAMED("_ZdaPv", release);
void delete_sized(void *) NAMED("_ZdlPv" SIZE, release);
void delete_sized_array(void *) NAMED("_ZdaPv" SIZE, release);

__attribute__((weak)) void *__dso_handle;

void __cxa_pure_virtual(void) { abort(); }

#ifdef __ARM_EABI__
int __cxa_atexit(void (*destroy)(void *), void *object, void *module);

int __aeabi_atexit(void *object, void (*destroy)(void *), void *module) {
    return __cxa_atexit(destroy, object, module);
}
#endif

void board_yield(void);

/* A guard's first byte says that the object is ready. The second is ours, and says that it is being
 * made. */
enum { READY = 1, BUSY = 1 << 8 };

int __cxa_guard_acquire(uint32_t *guard) {
    for (uint32_t seen = 0; !(seen & READY); board_yield()) {
        seen = 0;
        if (__atomic_compare_exchange_n(guard, &seen, BUSY, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
            return 1;
    }
    return 0;
}

void __cxa_guard_release(uint32_t *guard) { __atomic_store_n(guard, READY, __ATOMIC_RELEASE); }
