/* The task list for the crate pstat-freertos, in a layout that no FreeRTOSConfig.h changes.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#include <FreeRTOS.h>
#include <string.h>
#include <task.h>

/* The kernel lists all its tasks or none, so this is the most that there may be. */
#ifndef pstatconfigMAX_TASKS
#define pstatconfigMAX_TASKS 32
#endif

#if !configUSE_TRACE_FACILITY || !configGENERATE_RUN_TIME_STATS
#error Set configUSE_TRACE_FACILITY and configGENERATE_RUN_TIME_STATS to 1.
#endif
_Static_assert(sizeof(configRUN_TIME_COUNTER_TYPE) == 8,
               "Set configRUN_TIME_COUNTER_TYPE to uint64_t, so that times do not wrap.");

struct pstat_freertos_task {
    uint64_t run_time, now;
    uint32_t number, priority;
    char state;
    char name[31];
};

/* Used with the scheduler suspended. */
static TaskStatus_t statuses[pstatconfigMAX_TASKS];

static void copy(struct pstat_freertos_task *task, const TaskStatus_t *status, uint64_t now) {
    static const char letters[] = {[eRunning] = 'R',   [eReady] = 'R',   [eBlocked] = 'S',
                                   [eSuspended] = 'T', [eDeleted] = 'Z', [eInvalid] = '?'};
    *task = (struct pstat_freertos_task){.run_time = status->ulRunTimeCounter,
                                         .now = now,
                                         .number = status->xTaskNumber,
                                         .priority = status->uxCurrentPriority,
                                         .state = letters[status->eCurrentState]};
    strncpy(task->name, status->pcTaskName, sizeof task->name - 1);
}

/* Copies up to capacity tasks in the order of their numbers, from the number first on. Returns how
 * many, or -1 if there are more than pstatconfigMAX_TASKS. */
int pstat_freertos_tasks(uint32_t first, struct pstat_freertos_task *tasks, int capacity) {
    configRUN_TIME_COUNTER_TYPE now = 0;
    int count = 0;
    /* The kernel adds to a task's time only as it switches away, so this brings the caller's up to
     * date. */
    taskYIELD();
    vTaskSuspendAll();
    UBaseType_t total = uxTaskGetSystemState(statuses, pstatconfigMAX_TASKS, &now);
    while (count < capacity) {
        const TaskStatus_t *next = NULL;
        for (const TaskStatus_t *status = statuses; status < statuses + total; status++)
            if (status->xTaskNumber >= first && (!next || status->xTaskNumber < next->xTaskNumber))
                next = status;
        if (!next)
            break;
        copy(&tasks[count++], next, now);
        first = next->xTaskNumber + 1;
    }
    xTaskResumeAll();
    return total ? count : -1;
}
