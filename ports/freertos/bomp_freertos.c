/* Keel's OpenMP runtime on FreeRTOS. The lists here are guarded by suspending the scheduler, so no
 * task is ever preempted while another waits for it to finish with them.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#include "bomp_freertos.h"

#include <semphr.h>

/* The thread-local storage pointer and the task notification that belong to the runtime. */
#ifndef bompconfigTLS_INDEX
#define bompconfigTLS_INDEX (configNUM_THREAD_LOCAL_STORAGE_POINTERS - 1)
#endif
#ifndef bompconfigNOTIFICATION_INDEX
#if configTASK_NOTIFICATION_ARRAY_ENTRIES < 2
#error Set configTASK_NOTIFICATION_ARRAY_ENTRIES to 2 or more: stream buffers use the first.
#endif
#define bompconfigNOTIFICATION_INDEX (configTASK_NOTIFICATION_ARRAY_ENTRIES - 1)
#endif
/* A worker's stack in bytes, unless the configuration or OMP_STACKSIZE gives one. */
#ifndef bompconfigSTACK_SIZE
#define bompconfigSTACK_SIZE 4096
#endif

#if bompconfigTLS_INDEX < 0
#error Set configNUM_THREAD_LOCAL_STORAGE_POINTERS to 1 or more.
#endif
#if !configUSE_MUTEXES || !configSUPPORT_DYNAMIC_ALLOCATION || !configUSE_TASK_NOTIFICATIONS
#error Set configUSE_MUTEXES, configSUPPORT_DYNAMIC_ALLOCATION and configUSE_TASK_NOTIFICATIONS to 1.
#endif
#if !INCLUDE_vTaskDelete || !INCLUDE_vTaskSuspend || !INCLUDE_vTaskPrioritySet ||                  \
    !INCLUDE_uxTaskPriorityGet
#error Set INCLUDE_vTaskDelete, _vTaskSuspend, _vTaskPrioritySet and _uxTaskPriorityGet to 1.
#endif

#define TICK_NANOS (UINT64_C(1000000000) / configTICK_RATE_HZ)

/* It is on its task's stack, and is listed only while that task is in wait. */
struct sleeper {
    const uint32_t *word;
    TaskHandle_t task;
    struct sleeper *next;
};

struct worker {
    void (*entry)(void *);
    void *argument;
    TaskHandle_t task, creator;
    UBaseType_t priority;
    uint32_t has_ended;
    struct worker *next;
};

static struct sleeper *sleepers;
static struct worker *workers;

static void *get_tls(void *context) {
    (void)context;
    return pvTaskGetThreadLocalStoragePointer(NULL, bompconfigTLS_INDEX);
}

static void set_tls(void *context, void *pointer) {
    (void)context;
    vTaskSetThreadLocalStoragePointer(NULL, bompconfigTLS_INDEX, pointer);
}

/* A sleep may end early, so one of over a second is cut to that, and needs no long division. */
static TickType_t to_ticks(uint64_t timeout) {
    if (timeout == BOMP_FOREVER)
        return portMAX_DELAY;
    uint32_t nanos = timeout < 1000000000 ? timeout : 1000000000;
    return nanos / (uint32_t)TICK_NANOS + 1;
}

/* The link that leads to a sleeper, or else the null at the end. */
static struct sleeper **link_to(const struct sleeper *sleeper) {
    struct sleeper **link = &sleepers;
    while (*link && *link != sleeper)
        link = &(*link)->next;
    return link;
}

static void wait(void *context, const uint32_t *word, uint32_t expected, uint64_t timeout) {
    (void)context;
    struct sleeper own = {word, xTaskGetCurrentTaskHandle(), NULL};
    vTaskSuspendAll();
    BaseType_t sleeps = *(const volatile uint32_t *)word == expected;
    if (sleeps)
        *link_to(&own) = &own;
    xTaskResumeAll();
    if (!sleeps)
        return;
    ulTaskNotifyTakeIndexed(bompconfigNOTIFICATION_INDEX, pdTRUE, to_ticks(timeout));
    vTaskSuspendAll();
    struct sleeper **link = link_to(&own);
    if (*link)
        *link = own.next;
    xTaskResumeAll();
}

static void wake(void *context, const uint32_t *word, uint32_t count) {
    (void)context;
    vTaskSuspendAll();
    for (struct sleeper **link = &sleepers; *link && count > 0;) {
        if ((*link)->word == word) {
            xTaskNotifyGiveIndexed((*link)->task, bompconfigNOTIFICATION_INDEX);
            *link = (*link)->next;
            count--;
        } else {
            link = &(*link)->next;
        }
    }
    xTaskResumeAll();
}

/* Not one that it has inherited, which its workers would keep for too long. */
static UBaseType_t own_priority(void) {
#if tskKERNEL_VERSION_MAJOR >= 11
    return uxTaskBasePriorityGet(NULL);
#else
    return uxTaskPriorityGet(NULL);
#endif
}

/* A task that deleted itself would keep its memory until the idle task ran, so its joiner does. */
static void run_worker(void *record) {
    struct worker *worker = record;
    worker->entry(worker->argument);
    vTaskSuspendAll();
    worker->has_ended = 1;
    wake(NULL, &worker->has_ended, 1);
    xTaskResumeAll();
    for (;;)
        vTaskSuspend(NULL);
}

static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *thread) {
    (void)context, (void)processor;
    const int no_memory = 12;
    size_t depth = ((stack_size ? stack_size : bompconfigSTACK_SIZE) - 1) / sizeof(StackType_t) + 1;
    struct worker *worker =
        depth == (configSTACK_DEPTH_TYPE)depth ? pvPortMalloc(sizeof *worker) : NULL;
    if (!worker)
        return no_memory;
    *worker = (struct worker){.entry = entry,
                              .argument = argument,
                              .creator = xTaskGetCurrentTaskHandle(),
                              .priority = own_priority()};
    if (xTaskCreate(run_worker, "omp", depth, worker, worker->priority, &worker->task) != pdPASS) {
        vPortFree(worker);
        return no_memory;
    }
    vTaskSuspendAll();
    worker->next = workers;
    workers = worker;
    xTaskResumeAll();
    *thread = (uintptr_t)worker;
    return 0;
}

static void thread_join(void *context, uintptr_t thread) {
    struct worker *worker = (struct worker *)thread, **link = &workers;
    while (!*(volatile uint32_t *)&worker->has_ended)
        wait(context, &worker->has_ended, 0, BOMP_FOREVER);
    vTaskSuspendAll();
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    xTaskResumeAll();
    vTaskDelete(worker->task);
    vPortFree(worker);
}

/* Gives a task's workers its priority, which may have changed since its last region. */
static void synchronize(void *context, uint32_t index, uint32_t size) {
    (void)context, (void)size;
    if (index != 0)
        return;
    TaskHandle_t own = xTaskGetCurrentTaskHandle();
    UBaseType_t priority = own_priority();
    vTaskSuspendAll();
    for (struct worker *worker = workers; worker; worker = worker->next)
        if (worker->creator == own && worker->priority != priority)
            vTaskPrioritySet(worker->task, worker->priority = priority);
    xTaskResumeAll();
}

static void yield_now(void *context) {
    (void)context;
    taskYIELD();
}

/* The heap aligns too little, so a block is padded, and the word before it says where it began. */
static void *allocate(void *context, size_t size, size_t alignment) {
    (void)context;
    if (alignment <= portBYTE_ALIGNMENT)
        return pvPortMalloc(size);
    size_t padding = alignment + sizeof(void *);
    char *start = size <= SIZE_MAX - padding ? pvPortMalloc(size + padding) : NULL;
    if (!start)
        return NULL;
    void **block = (void **)(((uintptr_t)start + padding) & ~(uintptr_t)(alignment - 1));
    block[-1] = start;
    return block;
}

static void release(void *context, void *memory, size_t size, size_t alignment) {
    (void)context, (void)size;
    vPortFree(alignment <= portBYTE_ALIGNMENT ? memory : ((void **)memory)[-1]);
}

/* The kernel counts how often its tick count has wrapped. */
static uint64_t nanos(void *context) {
    (void)context;
    TimeOut_t now;
    vTaskSetTimeOutState(&now);
    uint64_t ticks = now.xOverflowCount * ((uint64_t)portMAX_DELAY + 1) + now.xTimeOnEntering;
    return ticks * TICK_NANOS;
}

static uint64_t resolution(void *context) {
    (void)context;
    return TICK_NANOS;
}

static uintptr_t stack_limit(void *context) {
    (void)context;
#if configUSE_TRACE_FACILITY && portSTACK_GROWTH < 0
    TaskStatus_t status;
    vTaskGetInfo(NULL, &status, pdFALSE, eRunning);
    return (uintptr_t)status.pxStackBase;
#else
    return 0;
#endif
}

static void fail(void *context) {
    (void)context;
    configASSERT(pdFALSE);
}

static uintptr_t mutex_create(void *context) {
    (void)context;
    return (uintptr_t)xSemaphoreCreateMutex();
}

static void mutex_lock(void *context, uintptr_t mutex) {
    (void)context;
    /* xTaskAbortDelay can end even a wait with no time-out. */
    while (xSemaphoreTake((SemaphoreHandle_t)mutex, portMAX_DELAY) != pdTRUE) {
    }
}

static void mutex_unlock(void *context, uintptr_t mutex) {
    (void)context;
    xSemaphoreGive((SemaphoreHandle_t)mutex);
}

static void mutex_destroy(void *context, uintptr_t mutex) {
    (void)context;
    vSemaphoreDelete((SemaphoreHandle_t)mutex);
}

const struct bomp_table bomp_freertos_table = {
    .size = sizeof bomp_freertos_table,
    .version = BOMP_VERSION,
    .get_tls = get_tls,
    .set_tls = set_tls,
    .thread_create = thread_create,
    .wait = wait,
    .wake = wake,
    .synchronize = synchronize,
    .yield_now = yield_now,
    .thread_join = thread_join,
    .alloc = allocate,
    .free = release,
    .nanos = nanos,
    .abort = fail,
    .stack_limit = stack_limit,
    .resolution = resolution,
    .mutex_create = mutex_create,
    .mutex_lock = mutex_lock,
    .mutex_unlock = mutex_unlock,
    .mutex_destroy = mutex_destroy,
};

void bomp_freertos_delete_task(TaskHandle_t task) {
    if (!task || task == xTaskGetCurrentTaskHandle()) {
        bomp_thread_ended();
    } else {
        vTaskSuspend(task);
        int is_busy =
            bomp_thread_deleted(pvTaskGetThreadLocalStoragePointer(task, bompconfigTLS_INDEX));
        configASSERT(!is_busy);
        (void)is_busy;
    }
    vTaskDelete(task);
}

#if defined(__GCC_ATOMIC_INT_LOCK_FREE) && __GCC_ATOMIC_INT_LOCK_FREE < 2
/* Weak, as other Rust code in the firmware may supply them. */
__attribute__((weak)) void _critical_section_1_0_acquire(void) { taskENTER_CRITICAL(); }
__attribute__((weak)) void _critical_section_1_0_release(void) { taskEXIT_CRITICAL(); }
#endif
