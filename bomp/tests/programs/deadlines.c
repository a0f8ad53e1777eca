/* Three priorities on FreeRTOS. The high task and the low one each run regions with reductions,
 * critical sections and tasks; the middle one takes the processor for many periods at a time. It
 * prints the deadlines that the high task missed, its worst response, and what it asked of the
 * heap.
 *
 * The argument is "heap", "arena", or "plain" for a port with no mutexes. */
#include <assert.h>
#include <bomp_freertos.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PERIODS 1000
#define PERIOD_TICKS 5
#define CYCLES_PER_TICK (configCPU_CLOCK_HZ / configTICK_RATE_HZ)
#define TASKS 8

enum { MAIN = 1, LOW, MIDDLE, HIGH };

static TaskHandle_t main_task;
static volatile int is_over, uses_arena, misses, rounds_of_low, requests;
static uint64_t worst;

static void spin(uint64_t cycles) {
    for (uint64_t end = board_cycles() + cycles; board_cycles() < end;) {
    }
}

static int add_slowly(int a, int b) { return spin(500), a + b; }
#pragma omp declare reduction(slow:int : omp_out = add_slowly(omp_out, omp_in))

static void work(UBaseType_t priority) {
    int sum = 0, count = 0, done = 0;
#pragma omp parallel num_threads(2)
    {
        assert(uxTaskBasePriorityGet(NULL) == priority);
#pragma omp for schedule(dynamic, 4) reduction(slow : sum) reduction(+ : count)
        for (int i = 0; i < 16; i++)
            sum += i, count++;
#pragma omp critical(named)
        spin(500), count++;
#pragma omp single
        for (int i = 0; i < TASKS; i++) {
#pragma omp task
#pragma omp critical
            spin(200), done++;
        }
    }
    assert(sum == 120 && count == 18 && done == TASKS);
    for (int i = 0; uses_arena && i < (priority == LOW ? 20 : 1); i++)
        omp_free(omp_alloc(100, omp_default_mem_alloc), omp_default_mem_alloc);
}

/* It warms up at one priority, and its workers must follow it to another. */
static void begin(UBaseType_t priority) {
    assert(bomp_warm_up(2, TASKS, 16) == 0);
    work(MAIN);
    xTaskNotifyGive(main_task);
    ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
    vTaskPrioritySet(NULL, priority);
}

static void end(void) {
    xTaskNotifyGive(main_task);
    vTaskSuspend(NULL);
}

static void high(void *unused) {
    begin(HIGH);
    vTaskDelay(1);
    TickType_t tick = xTaskGetTickCount();
    uint64_t release = board_cycles();
    for (int period = 0; period < PERIODS; period++) {
        work(HIGH);
        uint64_t response = board_cycles() - release;
        misses += response > PERIOD_TICKS * CYCLES_PER_TICK;
        worst = response > worst ? response : worst;
        xTaskDelayUntil(&tick, PERIOD_TICKS);
        release += PERIOD_TICKS * CYCLES_PER_TICK;
    }
    is_over = 1;
    end();
}

static void middle(void *unused) {
    for (unsigned seed = 1; !is_over;) {
        vTaskDelay(3 + rand_r(&seed) % 11);
        spin((2 * PERIOD_TICKS + 1) * CYCLES_PER_TICK);
    }
    end();
}

static void low(void *unused) {
    begin(LOW);
    for (; !is_over; rounds_of_low++)
        work(LOW);
    end();
}

static void *allocate(void *context, size_t size, size_t alignment) {
    return requests++, bomp_freertos_table.alloc(context, size, alignment);
}

int main(int argc, char **argv) {
    static char arena[64 << 10];
    struct bomp_table table = bomp_freertos_table;
    struct bomp_config config = {.size = sizeof config, .processors = 1, .stack_size = 8 << 10};
    table.alloc = allocate;
    if ((uses_arena = !strcmp(argv[1], "arena")))
        table.alloc = NULL, table.free = NULL, config.arena = arena,
        config.arena_size = sizeof arena;
    if (!strcmp(argv[1], "plain"))
        table.mutex_create = NULL,
        table.mutex_lock = table.mutex_unlock = table.mutex_destroy = NULL;
    bomp_shutdown();
    size_t memory = xPortGetFreeHeapSize();
    assert(!bomp_install(&table, &config));

    TaskHandle_t tasks[3];
    main_task = xTaskGetCurrentTaskHandle();
    xTaskCreate(high, "high", 4096, NULL, MAIN, &tasks[0]);
    xTaskCreate(low, "low", 4096, NULL, MAIN, &tasks[1]);
    for (int warm = 0; warm < 2; warm++)
        ulTaskNotifyTake(pdFALSE, portMAX_DELAY);
    requests = 0;
    vTaskPrioritySet(NULL, HIGH + 1);
    xTaskCreate(middle, "middle", 4096, NULL, MIDDLE, &tasks[2]);
    xTaskNotifyGive(tasks[0]), xTaskNotifyGive(tasks[1]);
    for (int ended = 0; ended < 3; ended++)
        ulTaskNotifyTake(pdFALSE, portMAX_DELAY);
    printf("%d missed, worst %d us, %d allocations, %d low rounds\n", misses,
           (int)(worst * 1000 / CYCLES_PER_TICK), requests, rounds_of_low);

    for (int task = 0; task < 3; task++)
        bomp_freertos_delete_task(tasks[task]);
    assert(uxTaskGetNumberOfTasks() == 2);
    bomp_shutdown();
    assert(xPortGetFreeHeapSize() == memory);
}
