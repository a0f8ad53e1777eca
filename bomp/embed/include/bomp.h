/* Keel's OpenMP runtime for kernels in C. Fill a table, install it, and link with libbomp.a.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef BOMP_H
#define BOMP_H

/* It needs only size_t, uintptr_t, uint32_t and uint64_t. A kernel that hides the compiler's
 * headers defines those first, and so does one that defines BOMP_OWN_TYPES. */
#if defined(BOMP_OWN_TYPES)
#elif defined(__KERNEL__) && defined(__linux__)
#include <linux/types.h>
#elif defined(__has_include)
#if __has_include(<stddef.h>)
#include <stddef.h>
#endif
#if __has_include(<stdint.h>)
#include <stdint.h>
#endif
#else
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the slots' contracts. New slots do not change it. */
#define BOMP_VERSION 1
/* The time-out of a sleep that has none. Others are in nanoseconds. */
#define BOMP_FOREVER 0xffffffffffffffffu

/* Processors with equal numbers in a field share that part of the machine. */
struct bomp_processor {
    uint32_t id; /* As users write it in OMP_PLACES. */
    uint32_t core, cache, node, socket;
};

/* The kernel's services. A slot that is null takes its default. Slots are called from many threads
 * at once, never from an interrupt, and must not call the runtime. Memory must be coherent. */
struct bomp_table {
    size_t size;      /* sizeof (struct bomp_table) */
    uint32_t version; /* BOMP_VERSION */
    void *context;    /* Given to every slot. */

    /* Required: one pointer for each thread, null at first. */
    void *(*get_tls)(void *context);
    void (*set_tls)(void *context, void *pointer);

    /* Required: starts a thread that calls entry(argument), and sees all that the caller has
     * written. A stack_size of zero asks for the default, and processor is a hint. Returns zero,
     * with any name for thread_join in *thread; or an error number, and the team is smaller. */
    int (*thread_create)(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *thread);

    /* Required without wait: a binary semaphore for each thread, the first one included. An unpark
     * that comes first is remembered. park may return early. With no timer, it lets other threads
     * run and then returns whenever there is a time-out; it must not ignore one. */
    uintptr_t (*get_thread)(void *context);
    void (*park)(void *context, uint64_t timeout);
    void (*unpark)(void *context, uintptr_t thread);

    /* A futex, used in place of park. wait sleeps if *word is expected, and may return early. wake
     * wakes at least count sleepers, and must not read the word, which may have been freed. */
    void (*wait)(void *context, const uint32_t *word, uint32_t expected, uint64_t timeout);
    void (*wake)(void *context, const uint32_t *word, uint32_t count);

    /* The kernel's own teams, used in place of the pool. start_processing returns a size from 1 to
     * threads, without waiting; for each index from 1 to below that size, a thread of its own calls
     * entry(argument, index). end_processing waits until all of those have returned. Data that is
     * threadprivate lasts from one team to the next only if each index has the same thread. */
    uint32_t (*start_processing)(void *context, void (*entry)(void *, uint32_t), void *argument,
                                 uint32_t threads, uintptr_t *team);
    void (*end_processing)(void *context, uintptr_t team);

    /* Called by each thread of a team of two or more as it enters a region, for gang scheduling.
     * The pool's workers were all started by thread 0, so its call is the place to give them its
     * priority. */
    void (*synchronize)(void *context, uint32_t index, uint32_t size);

    /* Binds the calling thread to the processors with these ids. Returns zero if it did. */
    int (*set_numa)(void *context, const uint32_t *ids, size_t count);
    /* Amends the description of a processor, which is at first a core of its own on one socket. */
    void (*topology)(void *context, uint32_t index, struct bomp_processor *processor);

    /* Lets another ready thread run. Without it, a waiting thread sleeps instead. */
    void (*yield_now)(void *context);
    /* Waits for a thread to end. Without it, threads are taken to clean up after themselves. */
    void (*thread_join)(void *context, uintptr_t thread);
    /* Ends the calling thread, where a thread may not return from its entry. */
    void (*thread_exit)(void *context);

    /* Memory, used in place of the arena. alloc may return null. The runtime's own requests are at
     * most 4 KiB; only the program's own data, and a doacross loop on more than 15 threads, need
     * more. */
    void *(*alloc)(void *context, size_t size, size_t alignment);
    void (*free)(void *context, void *memory, size_t size, size_t alignment);

    /* Nanoseconds, never decreasing. Without it, spins are counted and omp_get_wtime gives zero. */
    uint64_t (*nanos)(void *context);
    /* As getenv, for settings such as OMP_NUM_THREADS. */
    const char *(*setting)(void *context, const char *name);
    /* Shows text, which does not end with a zero. Without it, messages are dropped. */
    void (*message)(void *context, const char *text, size_t length);
    /* Ends the program as a failure, after a message. Without it, the processor traps. */
    void (*abort)(void *context);

    /* The lowest usable address of the calling thread's stack, which grows down; or zero if it is
     * unknown. It is seldom asked on a thread, so it may be slow. Without it, the runtime takes
     * only a small amount of stack for running tasks inline. */
    uintptr_t (*stack_limit)(void *context);

    /* The step by which nanos advances, for omp_get_wtick. Without it, one nanosecond. */
    uint64_t (*resolution)(void *context);

    /* Mutexes that inherit priority, for the locks that unrelated threads share. mutex_create gives
     * an unlocked one, or zero if there is no memory. The thread that locks one unlocks it, and
     * does not lock it twice. Without them, those locks do not inherit priority. */
    uintptr_t (*mutex_create)(void *context);
    void (*mutex_lock)(void *context, uintptr_t mutex);
    void (*mutex_unlock)(void *context, uintptr_t mutex);
    void (*mutex_destroy)(void *context, uintptr_t mutex);
};

struct bomp_config {
    size_t size;         /* sizeof (struct bomp_config) */
    uint32_t processors; /* Also the default size of a team. */
    size_t stack_size;   /* For each new thread; zero leaves it to thread_create. */
    void *arena;         /* Memory for a table without alloc. It must last until bomp_shutdown. */
    size_t arena_size;
    const char
        *settings; /* Null, or as "OMP_NUM_THREADS=4 OMP_SCHEDULE=guided"; it must last too. */
};

/* These three return null, or a message that lasts until one of them is called again. Only one
 * thread may be in them at a time. */

/* Copies the table, and reads the settings. No OpenMP code may run before it has succeeded. */
const char *bomp_install(const struct bomp_table *table, const struct bomp_config *config);

/* The same with no setting read, which leaves out half the code of a small program. */
const char *bomp_install_without_settings(const struct bomp_table *table,
                                          const struct bomp_config *config);

/* Tries each slot, before bomp_install, and names the first that does not keep its contract; the
 * program should then end. Some faults can only show as a hang, so it first gives the name of each
 * slot to the message slot. */
const char *bomp_check(const struct bomp_table *table, uint32_t processors);

/* Ends the workers, and frees all memory; a table can then be installed again. No region or task
 * may be under way. Any other thread that has used OpenMP, and has not called bomp_thread_ended,
 * must have its pointer cleared before it uses OpenMP again. */
void bomp_shutdown(void);

/* Frees what the runtime holds for the calling thread, which is outside all OpenMP constructs. */
void bomp_thread_ended(void);

/* The same for another thread, which the runtime did not start and which will never run again.
 * pointer is what get_tls last gave on it, and may be null. The thread must not have been stopped
 * in the runtime's own code. Returns zero; or nonzero if it was inside a region or had incomplete
 * tasks, when nothing can be freed and its workers may wait for it for ever. */
int bomp_thread_deleted(void *pointer);

/* To be called first in the child of a fork. */
void bomp_forked(void);

/* Prepares the calling thread for regions that allocate nothing and start no thread. It starts the
 * team for regions of that many threads, or of the default size for zero. Each of those regions may
 * then make that many tasks, with up to task_bytes of data each. Returns zero; or nonzero if there
 * were too few threads or too little memory, or if task_bytes is over 480. */
int bomp_warm_up(uint32_t threads, size_t tasks, size_t task_bytes);

/* Only libbomp-tools.a has these two. With it, a tool that defines ompt_start_tool is started at
 * the first use of OpenMP, and is finalised by bomp_shutdown.
 *
 * Has the runtimes that are installed from now on record a timeline, or with null not. None may be
 * installed now. Each thread has a buffer of 4 KiB, and gives it to drain when it is full. drain is
 * called by many threads at once, and must keep each piece whole; it may block, and must not call
 * the runtime. It returns zero, or nonzero if the piece is lost. `keel convert` reads the pieces.
 */
void bomp_trace(int (*drain)(void *context, const void *bytes, size_t length), void *context);

/* Gives drain what is in all the buffers, as bomp_shutdown does too. It never waits for another
 * thread, so the handler of a crash may call it. */
void bomp_trace_flush(void);

/* A kernel with no threads fills this in place of the table, and the runtime supplies threads that
 * take turns on each core. It is for x86-64, AArch64, RISC-V and ARMv7, with compare-and-swap. The
 * runtime does not copy it: it must last for good, and every core must be given the same one. */
#define BOMP_MAX_CORES (sizeof(void *) * sizeof(void *))
struct bomp_cores {
    size_t size;    /* sizeof (struct bomp_cores) */
    uint32_t count; /* From 1 to BOMP_MAX_CORES. */
    void *context;  /* Given to every slot. */

    /* Required: the calling core's number, below the count. */
    uint32_t (*current)(void *context);
    /* Required: halts this core until an unpark or the time-out, and ends a core's present or next
     * halt. They have the contracts of the table's park and unpark. */
    void (*park)(void *context, uint64_t timeout);
    void (*unpark)(void *context, uint32_t core);
    /* Required: the lowest address of a stack of at least *size bytes, or of the default size for
     * zero; or null. It sets *size to what it gives. Both ends are aligned to 16 bytes. */
    void *(*alloc_stack)(void *context, size_t *size);
    /* Takes a stack back. Without it, those of threads that end are lost. */
    void (*free_stack)(void *context, void *stack, size_t size);
    /* Called just before this core runs the thread with that stack, or for null the code that it
     * started in. It is the place to set the thread pointer for threadprivate data. */
    void (*switching_to)(void *context, void *stack, size_t size);

    /* As in the table. nanos is the same on every core, and stack_limit is for the stack that the
     * calling core started on. */
    void *(*alloc)(void *context, size_t size, size_t alignment);
    void (*free)(void *context, void *memory, size_t size, size_t alignment);
    uint64_t (*nanos)(void *context);
    uint64_t (*resolution)(void *context);
    const char *(*setting)(void *context, const char *name);
    void (*message)(void *context, const char *text, size_t length);
    void (*abort)(void *context);
    uintptr_t (*stack_limit)(void *context);
};

/* As bomp_install and bomp_check, on the one core that runs the program. */
const char *bomp_smp_install(const struct bomp_cores *cores, const struct bomp_config *config);
const char *bomp_smp_check(const struct bomp_cores *cores);

/* Gives the calling core to the runtime, before or after it is installed. Each other core calls it.
 * It returns only with a message, if the slots are refused. */
const char *bomp_smp_serve(const struct bomp_cores *cores);

/* For a target with no compare-and-swap, such as a Cortex-M0 or RV32IMC, the kernel defines these
 * two. From the first to the second no other thread, on any core, may get past the first, and the
 * caller must not be preempted. Each is a memory barrier. On one core, mask interrupts and then
 * restore them as they were; on several, take a hardware spin lock too. The runtime runs a few
 * instructions between them, calls nothing, and does not nest them. */
void _critical_section_1_0_acquire(void);
void _critical_section_1_0_release(void);

#ifdef __cplusplus
}
#endif

#endif
