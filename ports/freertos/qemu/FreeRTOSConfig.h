/* FreeRTOS on QEMU's mps2-an386. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#include <stdint.h>

/* What the port needs. */
#define configNUM_THREAD_LOCAL_STORAGE_POINTERS 1
#define configTASK_NOTIFICATION_ARRAY_ENTRIES 2
#define configUSE_MUTEXES 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskSuspend 1
#define INCLUDE_vTaskPrioritySet 1
#define INCLUDE_uxTaskPriorityGet 1

/* For threadprivate data. */
#define configUSE_PICOLIBC_TLS 1

/* For the stack's limit, and for pstat. */
#define configUSE_TRACE_FACILITY 1
#define configGENERATE_RUN_TIME_STATS 1
#define portCONFIGURE_TIMER_FOR_RUN_TIME_STATS() board_start_timer()
#define portGET_RUN_TIME_COUNTER_VALUE() board_cycles()
#define configRUN_TIME_COUNTER_TYPE uint64_t
void board_start_timer(void);
uint64_t board_cycles(void);

#define configCPU_CLOCK_HZ 25000000
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configUSE_PREEMPTION 1
#define configMAX_PRIORITIES 8
#define configMAX_SYSCALL_INTERRUPT_PRIORITY (5 << 5)
#define configMINIMAL_STACK_SIZE 4096
#define configAPPLICATION_ALLOCATED_HEAP 1
#define configTOTAL_HEAP_SIZE (8 << 20)
#define configCHECK_FOR_STACK_OVERFLOW 2
#define configUSE_IDLE_HOOK 1
#define configUSE_TICK_HOOK 1
#define INCLUDE_vTaskDelay 1
#define INCLUDE_xTaskDelayUntil 1
#define INCLUDE_uxTaskGetStackHighWaterMark 1

#define configASSERT(condition) ((condition) ? (void)0 : board_assert(__FILE__, #condition))
_Noreturn void board_assert(const char *file, const char *condition);

/* picolibc's vector table has these names. */
#define vPortSVCHandler arm_svc_isr
#define xPortPendSVHandler arm_pendsv_isr
#define xPortSysTickHandler arm_systick_isr

#endif
