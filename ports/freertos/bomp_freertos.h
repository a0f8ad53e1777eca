/* Keel's OpenMP runtime on FreeRTOS.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef BOMP_FREERTOS_H
#define BOMP_FREERTOS_H

#include <FreeRTOS.h>
#include <bomp.h>
#include <task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The port, for bomp_check and bomp_install. Call those from a task. Install a copy to add slots
 * such as message, or a finer clock. For an arena in place of the heap, clear alloc and free. */
extern const struct bomp_table bomp_freertos_table;

/* vTaskDelete for a task that may have used OpenMP: it also ends that task's workers, and frees its
 * memory. Null means the caller. The task must be outside all OpenMP constructs and routines. */
void bomp_freertos_delete_task(TaskHandle_t task);

#ifdef __cplusplus
}
#endif

#endif
