/* What picolibc and GCC expect of a system: locks, the standard streams, and library atomics. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/lock.h>
#include <unistd.h>

void board_write(bool is_error, const char *bytes, size_t length);
void board_sleep(uint64_t nanos);
_Noreturn void board_exit(int status);

/* A kernel that preempts threads defines this, and does not preempt one while it is held. It nests.
 */
__attribute__((weak)) void board_hold(bool is_held) { (void)is_held; }

/* Without some initialised thread-local data, the linker lays out the rest from another start. */
_Thread_local char board_anchor = 1;

/* Who would hold a lock: the thread, unless a kernel that defines board_hold names its core. */
__attribute__((weak)) uintptr_t board_owner(void) { return (uintptr_t)&board_anchor; }

/* Lets the holder of a lock run. */
__attribute__((weak)) void board_yield(void) {}

struct __lock {
    uintptr_t owner, depth;
};

struct __lock __lock___libc_recursive_mutex;
static struct __lock output_lock, atomic_lock;

void __retarget_lock_acquire_recursive(struct __lock *lock) {
    board_hold(true);
    uintptr_t own = board_owner() + 1, seen = 0;
    while (!__atomic_compare_exchange_n(&lock->owner, &seen, own, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED) &&
           seen != own)
        seen = 0, board_yield();
    lock->depth++;
}

void __retarget_lock_release_recursive(struct __lock *lock) {
    if (--lock->depth == 0)
        __atomic_store_n(&lock->owner, 0, __ATOMIC_RELEASE);
    board_hold(false);
}

/* The locks of files are all the library's own. */
void __retarget_lock_init(struct __lock **lock) { *lock = &__lock___libc_recursive_mutex; }

void __retarget_lock_close(struct __lock *lock) { (void)lock; }

#define ALIAS(name) __attribute__((alias(#name)))
void __retarget_lock_acquire(struct __lock *) ALIAS(__retarget_lock_acquire_recursive);
void __retarget_lock_release(struct __lock *) ALIAS(__retarget_lock_release_recursive);

#define LOCKED(lock, ...)                                                                          \
    do {                                                                                           \
        __retarget_lock_acquire(&lock);                                                            \
        __VA_ARGS__;                                                                               \
        __retarget_lock_release(&lock);                                                            \
    } while (0)

/* Output goes out by the line. */
static char pending[256];
static size_t pending_length;
static bool is_pending_error;

static int flush(FILE *stream) {
    (void)stream;
    LOCKED(output_lock, if (pending_length) board_write(is_pending_error, pending, pending_length);
           pending_length = 0);
    return 0;
}

static int put(char c, FILE *stream) {
    __retarget_lock_acquire(&output_lock);
    if (is_pending_error != (stream == stderr))
        flush(stream);
    is_pending_error = stream == stderr;
    pending[pending_length++] = c;
    if (c == '\n' || pending_length == sizeof pending)
        flush(stream);
    __retarget_lock_release(&output_lock);
    return (unsigned char)c;
}

static int get_nothing(FILE *stream) {
    (void)stream;
    return _FDEV_EOF;
}

static FILE streams[] = {FDEV_SETUP_STREAM(put, get_nothing, flush, _FDEV_SETUP_RW),
                         FDEV_SETUP_STREAM(put, NULL, flush, _FDEV_SETUP_WRITE)};
FILE *const stdin = streams, *const stdout = streams, *const stderr = streams + 1;

/* The library's own versions of these take no lock, so threads' lines would be mixed. */
int vprintf(const char *format, va_list arguments) {
    int length;
    LOCKED(output_lock, length = vfprintf(stdout, format, arguments));
    return length;
}

int printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vprintf(format, arguments);
    va_end(arguments);
    return length;
}

int fprintf(FILE *stream, const char *format, ...) {
    va_list arguments;
    int length;
    va_start(arguments, format);
    LOCKED(output_lock, length = vfprintf(stream, format, arguments));
    va_end(arguments);
    return length;
}

int puts(const char *line) {
    LOCKED(output_lock, fputs(line, stdout); put('\n', stdout));
    return 0;
}

void _exit(int status) {
    flush(stdout);
    board_exit(status);
}

int usleep(useconds_t micros) {
    board_sleep(micros * UINT64_C(1000));
    return 0;
}

unsigned sleep(unsigned seconds) {
    board_sleep(seconds * UINT64_C(1000000000));
    return 0;
}

/* Atomics that the processor lacks. GCC reads and writes small objects directly, so those are
 * updated within their word; larger ones are under a lock. */
#define NAMED(name) __asm__("__atomic_" #name)

#define IN_WORD(size, type)                                                                        \
    bool swap_if_##size(type *object, type *expected, type desired)                                \
        NAMED(compare_exchange_##size);                                                            \
    bool swap_if_##size(type *object, type *expected, type desired) {                              \
        uint32_t *word = (uint32_t *)((uintptr_t)object & ~(uintptr_t)3),                          \
                 old = __atomic_load_n(word, __ATOMIC_SEQ_CST);                                    \
        unsigned shift = 8 * ((uintptr_t)object & 3);                                              \
        while ((type)(old >> shift) == *expected)                                                  \
            if (__atomic_compare_exchange_n(word, &old,                                            \
                                            old ^ (uint32_t)(*expected ^ desired) << shift, false, \
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))                   \
                return true;                                                                       \
        *expected = old >> shift;                                                                  \
        return false;                                                                              \
    }

#define UNDER_LOCK(size, type)                                                                     \
    bool swap_if_##size(type *object, type *expected, type desired)                                \
        NAMED(compare_exchange_##size);                                                            \
    bool swap_if_##size(type *object, type *expected, type desired) {                              \
        type old;                                                                                  \
        LOCKED(atomic_lock, old = *object; if (old == *expected) *object = desired);               \
        bool is_same = old == *expected;                                                           \
        *expected = old;                                                                           \
        return is_same;                                                                            \
    }

#define UPDATE(size, type, name, result)                                                           \
    type name##_##size(type *object, type value) NAMED(name##_##size);                             \
    type name##_##size(type *object, type value) {                                                 \
        type old = 0;                                                                              \
        (void)value;                                                                               \
        while (!swap_if_##size(object, &old, result)) {                                            \
        }                                                                                          \
        return old;                                                                                \
    }

#define UPDATES(size, type)                                                                        \
    UPDATE(size, type, load, old)                                                                  \
    UPDATE(size, type, store, value)                                                               \
    UPDATE(size, type, exchange, value)                                                            \
    UPDATE(size, type, fetch_add, old + value)                                                     \
    UPDATE(size, type, fetch_sub, old - value)                                                     \
    UPDATE(size, type, fetch_and, old &value)                                                      \
    UPDATE(size, type, fetch_or, old | value)                                                      \
    UPDATE(size, type, fetch_xor, old ^ value)

IN_WORD(1, uint8_t)
UPDATES(1, uint8_t)
IN_WORD(2, uint16_t)
UPDATES(2, uint16_t)
#ifdef __SIZEOF_INT128__
UNDER_LOCK(16, unsigned __int128)
UPDATES(16, unsigned __int128)
#else
UNDER_LOCK(8, uint64_t)
UPDATES(8, uint64_t)
#endif

/* Clang calls these for an object that the processor cannot update atomically. They take the lock
 * that GCC's code does. */
void GOMP_atomic_start(void);
void GOMP_atomic_end(void);
void wide_load(__SIZE_TYPE__ size, const void *object, void *value) __asm__("__atomic_load");
void wide_store(__SIZE_TYPE__ size, void *object, const void *value) __asm__("__atomic_store");
_Bool wide_exchange(__SIZE_TYPE__ size, void *object, void *expected,
                    const void *value) __asm__("__atomic_compare_exchange");

void wide_load(__SIZE_TYPE__ size, const void *object, void *value) {
    wide_store(size, value, object);
}

void wide_store(__SIZE_TYPE__ size, void *object, const void *value) {
    GOMP_atomic_start();
    __builtin_memcpy(object, value, size);
    GOMP_atomic_end();
}

_Bool wide_exchange(__SIZE_TYPE__ size, void *object, void *expected, const void *value) {
    GOMP_atomic_start();
    _Bool is_same = __builtin_memcmp(object, expected, size) == 0;
    __builtin_memcpy(is_same ? object : expected, is_same ? value : object, size);
    GOMP_atomic_end();
    return is_same;
}
