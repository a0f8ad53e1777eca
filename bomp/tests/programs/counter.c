/* An OMPT tool that counts events, and checks that they nest. It prints the counts as it ends. */
#include <assert.h>
#include <omp-tools.h>
#include <stdio.h>

enum { THREADS, REGIONS, IMPLICIT, TASKS, DEPENDENCES, MUTEXES, KINDS };
static int begun[KINDS], ended[KINDS];
static ompt_get_task_info_t get_task_info;

#define COUNT(counts, kind) __atomic_fetch_add(&counts[kind], 1, __ATOMIC_RELAXED)

static ompt_data_t *running(void) {
    ompt_data_t *task = NULL;
    assert(get_task_info(0, NULL, &task, NULL, NULL, NULL) == 2);
    return task;
}

static void thread_begin(ompt_thread_t kind, ompt_data_t *thread) {
    assert(!thread->value++), COUNT(begun, THREADS);
}

static void thread_end(ompt_data_t *thread) { assert(thread->value == 1), COUNT(ended, THREADS); }

static void parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                           unsigned size, int flags, const void *code) {
    assert(task == running() && frame->enter_frame.ptr && !region->ptr && code);
    region->ptr = task, COUNT(begun, REGIONS);
}

static void parallel_end(ompt_data_t *region, ompt_data_t *task, int flags, const void *code) {
    assert(region->ptr == task), COUNT(ended, REGIONS);
}

static void implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                          unsigned size, unsigned index, int flags) {
    assert(task == running() && task->value++ == (endpoint == ompt_scope_end));
    endpoint == ompt_scope_begin ? COUNT(begun, IMPLICIT) : COUNT(ended, IMPLICIT);
}

static void task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                        int flags, int has_dependences, const void *code) {
    assert(parent == running() && !task->value++), COUNT(begun, TASKS);
}

static void task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next) {
    assert(prior->value == 1);
    if (status != ompt_task_switch && status != ompt_task_yield && status != ompt_task_detach &&
        status != ompt_task_early_fulfill)
        prior->value++, COUNT(ended, TASKS);
}

static void dependences(ompt_data_t *task, const ompt_dependence_t *list, int count) {
    for (int index = 0; index < count; index++)
        list[index].dependence_type == ompt_dependence_type_in ? COUNT(begun, DEPENDENCES) : COUNT(ended, DEPENDENCES);
}

static void task_dependence(ompt_data_t *source, ompt_data_t *sink) {
    assert(source->value == 1 && sink->value == 1);
}

static void mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *code) {
    COUNT(begun, MUTEXES);
}
static void mutex_released(ompt_mutex_t kind, ompt_wait_id_t id, const void *code) {
    COUNT(ended, MUTEXES);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool) {
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
#define SET(name) assert(set(ompt_callback_##name, (ompt_callback_t)name) == ompt_set_always)
    SET(thread_begin), SET(thread_end), SET(parallel_begin), SET(parallel_end), SET(implicit_task);
    SET(task_create), SET(task_schedule), SET(dependences), SET(task_dependence);
    SET(mutex_acquired), SET(mutex_released);
    return 1;
}

static void finalize(ompt_data_t *tool) {
    const char *names[] = {"threads", "regions", "implicit", "tasks", "in/out", "mutexes"};
    for (int kind = 0; kind < KINDS; kind++)
        printf("%s %d/%d%s", names[kind], begun[kind], ended[kind], kind + 1 < KINDS ? ", " : "\n");
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
