/* Starts FreeRTOS on QEMU's mps2-an386, and runs a C program as a task. */
#include <bomp_freertos.h>
#include <stdlib.h>
#include <string.h>

#include "launch.h"

#define MAIN_STACK (512 << 10)
#define WORKER_STACK (32 << 10)
#define MAIN_PRIORITY 1

/* It counts the processor's cycles, downward. */
#define TIMER ((volatile struct timer *)0x40000000)
struct timer {
    uint32_t control, value, reload;
};

int main(int argc, char **argv);
void __real___libc_init_array(void);

/* The program may be linked with libbomp.a, which lacks them. */
#pragma weak bomp_trace
#pragma weak bomp_trace_flush

static const char *setting(void *context, const char *name) {
    (void)context;
    return getenv(name);
}

static void message(void *context, const char *text, size_t length) {
    (void)context;
    board_write(true, text, length);
}

static void fail(void *context) {
    (void)context;
    abort();
}

static void run_program(void *unused) {
    (void)unused;
    char **arguments;
    int count = launch_read(&arguments);
    bool is_checked = getenv("KERNEL_CHECK");
    size_t memory = xPortGetFreeHeapSize();
    UBaseType_t tasks = uxTaskGetNumberOfTasks();

    struct bomp_table table = bomp_freertos_table;
    const char *fault = is_checked ? bomp_check(&table, 1) : NULL;
    table.setting = setting, table.message = message, table.abort = fail;
    struct bomp_config config = {
        .size = sizeof config, .processors = 1, .stack_size = WORKER_STACK};
    if (bomp_trace && launch_trace(bomp_trace_flush))
        bomp_trace(launch_drain, NULL);
    if (fault || (fault = bomp_install(&table, &config)))
        launch_fail("the port is refused", fault);

    __real___libc_init_array();
    int status = main(count, arguments);
    if (is_checked) {
        bomp_shutdown();
        configASSERT(uxTaskGetNumberOfTasks() == tasks && xPortGetFreeHeapSize() == memory);
    }
    exit(status);
}

/* picolibc's start-up code comes here in place of the constructors, which must run in a task. */
void __wrap___libc_init_array(void) {
    xTaskCreate(run_program, "main", MAIN_STACK / sizeof(StackType_t), NULL, MAIN_PRIORITY, NULL);
    vTaskStartScheduler();
    launch_fail("the scheduler did not start", "no memory");
}

void board_start_timer(void) { TIMER->value = TIMER->reload = UINT32_MAX, TIMER->control = 1; }

/* The timer has 32 bits, and each tick reads it, so no wrap is missed. */
uint64_t board_cycles(void) {
    static uint64_t last;
    UBaseType_t mask = portSET_INTERRUPT_MASK_FROM_ISR();
    uint64_t now = last += (uint32_t)(~TIMER->value - last);
    portCLEAR_INTERRUPT_MASK_FROM_ISR(mask);
    return now;
}

void vApplicationTickHook(void) { board_cycles(); }

void vApplicationIdleHook(void) { __asm__ volatile("wfi"); }

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
    (void)task;
    launch_fail("stack overflow in the task", name);
}

void board_assert(const char *file, const char *condition) {
    board_write(true, file, strlen(file));
    launch_fail(": assertion failed", condition);
}

void arm_hardfault_isr(void) { launch_fail("trap", "hard fault"); }

uintptr_t board_owner(void) { return 0; }

void board_hold(bool is_held) { is_held ? vTaskSuspendAll() : (void)xTaskResumeAll(); }

uint64_t board_micros(void) { return xTaskGetTickCount() * UINT64_C(1000000) / configTICK_RATE_HZ; }

void board_sleep(uint64_t nanos) { vTaskDelay(nanos / (1000000000 / configTICK_RATE_HZ) + 2); }
