/* Keel's OpenMP runtime for kernels in C. Fill a table, install it, and link with libbomp.a.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef BOMP_H
#define BOMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the slots' contracts. New slots do not change it. */
#define BOMP_VERSION 1
/* The time-out of a sleep that has none. Others are in nanoseconds. */
#define BOMP_FOREVER UINT64_MAX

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

    /* Called by each thread of a team of two or more as it enters a region, for gang scheduling. */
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
 * may be under way, and every other thread that has used OpenMP has ended or called
 * bomp_thread_ended. */
void bomp_shutdown(void);

/* Frees what the runtime holds for the calling thread, which is outside all OpenMP constructs. */
void bomp_thread_ended(void);

/* To be called first in the child of a fork. */
void bomp_forked(void);

#ifdef __cplusplus
}
#endif

#endif
