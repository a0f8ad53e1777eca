/* Gives FreeRTOS's task list a team of ten and a task that works for 50 ms and stops, and calls
 * top. */
#include <bomp_freertos.h>

void top(uint32_t counter_hz);

static void work(void *unused) {
    for (uint64_t end = board_cycles() + configCPU_CLOCK_HZ / 20; board_cycles() < end;) {
    }
    vTaskSuspend(NULL);
}

int main(void) {
    xTaskCreate(work, "stopped", 1024, NULL, 3, NULL);
    bomp_warm_up(10, 0, 0);
    vTaskDelay(10);
    top(configCPU_CLOCK_HZ);
}
