/* Keel's OpenMP runtime as a Linux module, which exports OpenMP to other modules.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <bomp.h>
#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/rtmutex.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>
#include <uapi/linux/sched/types.h>

/* A task whose pointer is not null. It holds a reference, so no new task gets the same address. */
struct thread {
    struct task_struct *task;
    void *pointer;
    /* What its workers have been given, unless one has been started since. */
    struct sched_attr given;
    struct hlist_node node;
    struct rcu_head rcu;
};

struct worker {
    void (*entry)(void *);
    void *argument;
    struct task_struct *task, *creator;
    struct list_head node;
};

/* The lock guards changes to both. The threads are read under RCU. */
static DEFINE_RT_MUTEX(lock);
static DEFINE_HASHTABLE(threads, 8);
static LIST_HEAD(workers);

static void reap(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(reaper, reap);

/* The caller's record, which nobody else frees while the caller lives. */
static struct thread *own_thread(void) {
    struct thread *thread = NULL;
    rcu_read_lock();
    hash_for_each_possible_rcu(threads, thread, node, (uintptr_t)current) {
        if (thread->task == current)
            break;
    }
    rcu_read_unlock();
    return thread;
}

static void free_thread(struct rcu_head *rcu) {
    struct thread *thread = container_of(rcu, struct thread, rcu);
    put_task_struct(thread->task);
    kfree(thread);
}

static void forget(struct thread *thread) {
    rt_mutex_lock(&lock);
    hash_del_rcu(&thread->node);
    rt_mutex_unlock(&lock);
    call_rcu(&thread->rcu, free_thread);
}

static void *get_tls(void *context) {
    struct thread *thread = own_thread();
    return thread ? thread->pointer : NULL;
}

static void set_tls(void *context, void *pointer) {
    struct thread *thread = own_thread();
    if (thread && pointer) {
        thread->pointer = pointer;
    } else if (thread) {
        forget(thread);
    } else if (pointer) {
        thread = kzalloc(sizeof *thread, GFP_KERNEL | __GFP_NOFAIL);
        thread->task = get_task_struct(current);
        thread->pointer = pointer;
        rt_mutex_lock(&lock);
        hash_add_rcu(threads, &thread->node, (uintptr_t)current);
        rt_mutex_unlock(&lock);
        queue_delayed_work(system_unbound_wq, &reaper, HZ);
    }
}

static struct thread *find_thread(bool must_have_ended) {
    struct thread *thread = NULL;
    int bucket;
    rt_mutex_lock(&lock);
    hash_for_each(threads, bucket, thread, node) {
        if (!must_have_ended || READ_ONCE(thread->task->exit_state))
            break;
    }
    rt_mutex_unlock(&lock);
    return thread;
}

/* A process may use OpenMP in a system call and then exit, and Linux tells no module of that. */
static void reap(struct work_struct *work) {
    struct thread *thread;
    while ((thread = find_thread(true))) {
        if (bomp_thread_deleted(thread->pointer) && try_module_get(THIS_MODULE))
            pr_err("%s ended inside a region, so this module must stay\n", thread->task->comm);
        forget(thread);
    }
    if (find_thread(false))
        queue_delayed_work(system_unbound_wq, &reaper, HZ);
}

static int run_worker(void *record) {
    struct worker *worker = record;
    worker->entry(worker->argument);
    return 0;
}

static int thread_create(void *context, void (*entry)(void *), void *argument, size_t stack_size,
                         uint32_t processor, uintptr_t *name) {
    struct thread *creator = own_thread();
    struct worker *worker;
    if (stack_size > THREAD_SIZE)
        return EINVAL;
    worker = kmalloc(sizeof *worker, GFP_KERNEL);
    if (!worker)
        return ENOMEM;
    *worker = (struct worker){.entry = entry, .argument = argument, .creator = current};
    worker->task = kthread_create(run_worker, worker, "omp-worker");
    if (IS_ERR(worker->task)) {
        int error = -PTR_ERR(worker->task);
        kfree(worker);
        return error;
    }
    if (creator)
        creator->given.size = 0;
    rt_mutex_lock(&lock);
    list_add(&worker->node, &workers);
    rt_mutex_unlock(&lock);
    wake_up_process(get_task_struct(worker->task));
    *name = (uintptr_t)worker;
    return 0;
}

static void thread_join(void *context, uintptr_t name) {
    struct worker *worker = (struct worker *)name;
    rt_mutex_lock(&lock);
    list_del(&worker->node);
    rt_mutex_unlock(&lock);
    kthread_stop(worker->task);
    put_task_struct(worker->task);
    kfree(worker);
}

/* Gives a task's workers its policy and priority. A deadline task's reservation cannot be shared,
 * so its workers get the highest fixed priority. */
static void synchronize(void *context, uint32_t index, uint32_t size) {
    struct thread *thread = index == 0 ? own_thread() : NULL;
    struct sched_attr own = {.size = sizeof own,
                             .sched_policy = current->policy,
                             .sched_nice = task_nice(current),
                             .sched_priority = current->rt_priority};
    struct worker *worker = NULL;
    if (own.sched_policy == SCHED_DEADLINE)
        own.sched_policy = SCHED_FIFO, own.sched_priority = MAX_RT_PRIO - 1;
    if (!thread || memcmp(&thread->given, &own, sizeof own) == 0)
        return;
    thread->given = own;
    rt_mutex_lock(&lock);
    list_for_each_entry(worker, &workers, node) {
        if (worker->creator == current)
            sched_setattr_nocheck(worker->task, &own);
    }
    rt_mutex_unlock(&lock);
}

/* TASK_IDLE keeps sleeping workers out of the load average, and from being reported as hung. */
static void wait(void *context, const uint32_t *word, uint32_t expected, uint64_t timeout) {
    struct wait_queue_head *queue = __var_waitqueue((void *)word);
    struct wait_bit_queue_entry entry;
    ktime_t span = min_t(uint64_t, timeout, KTIME_MAX);
    init_wait_var_entry(&entry, (void *)word, 0);
    prepare_to_wait(queue, &entry.wq_entry, TASK_IDLE);
    if (READ_ONCE(*word) == expected)
        schedule_hrtimeout(timeout == BOMP_FOREVER ? NULL : &span, HRTIMER_MODE_REL);
    finish_wait(queue, &entry.wq_entry);
}

static void wake(void *context, const uint32_t *word, uint32_t count) {
    smp_mb(); /* Pairs with the barrier in prepare_to_wait, as the queue is first read with no lock.
               */
    wake_up_var((void *)word);
}

static void yield_now(void *context) { yield(); }

static int set_numa(void *context, const uint32_t *ids, size_t count) {
    cpumask_var_t mask;
    int error;
    if (!zalloc_cpumask_var(&mask, GFP_KERNEL))
        return ENOMEM;
    while (count--)
        if (ids[count] < nr_cpu_ids)
            cpumask_set_cpu(ids[count], mask);
    error = set_cpus_allowed_ptr(current, mask);
    free_cpumask_var(mask);
    return -error;
}

static void topology(void *context, uint32_t index, struct bomp_processor *processor) {
    unsigned cpu;
    for_each_online_cpu(cpu) {
        if (index-- == 0) {
            processor->id = cpu;
            processor->core = cpumask_first(topology_sibling_cpumask(cpu));
            processor->node = cpu_to_node(cpu);
            processor->socket = processor->cache = topology_physical_package_id(cpu);
            return;
        }
    }
}

/* kmalloc aligns a power of two to its size, and all that is larger than a page begins one. */
static void *allocate(void *context, size_t size, size_t alignment) {
    const gfp_t flags = GFP_KERNEL | __GFP_NOWARN;
    if (size > INT_MAX)
        return NULL;
    if (alignment <= ARCH_KMALLOC_MINALIGN || (size > PAGE_SIZE && alignment <= PAGE_SIZE))
        return kvmalloc(size, flags);
    return kmalloc(roundup_pow_of_two(max(size, alignment)), flags);
}

static void release(void *context, void *memory, size_t size, size_t alignment) { kvfree(memory); }

static uint64_t nanos(void *context) { return ktime_get_ns(); }

static void message(void *context, const char *text, size_t length) {
    static bool is_mid_line;
    if (length == 0)
        return;
    if (READ_ONCE(is_mid_line))
        printk(KERN_CONT "%.*s", (int)length, text);
    else
        printk(KERN_WARNING "%.*s", (int)length, text);
    WRITE_ONCE(is_mid_line, text[length - 1] != '\n');
}

static void fail(void *context) { BUG(); }

static uintptr_t stack_limit(void *context) { return (uintptr_t)(end_of_stack(current) + 1); }

static uintptr_t mutex_create(void *context) {
    struct rt_mutex *mutex = kmalloc(sizeof *mutex, GFP_KERNEL);
    if (mutex)
        rt_mutex_init(mutex);
    return (uintptr_t)mutex;
}

static void take(void *context, uintptr_t mutex) { rt_mutex_lock((struct rt_mutex *)mutex); }
static void give(void *context, uintptr_t mutex) { rt_mutex_unlock((struct rt_mutex *)mutex); }
static void destroy(void *context, uintptr_t mutex) { kfree((struct rt_mutex *)mutex); }

/* Each is NAME=VALUE. The kernel keeps the text of a module's parameters until it is unloaded. */
static const char *settings[64];
static size_t setting_count;

static int add_setting(const char *text, const struct kernel_param *parameter) {
    if (!strchr(text, '='))
        return -EINVAL;
    if (setting_count == ARRAY_SIZE(settings))
        return -E2BIG;
    settings[setting_count++] = text;
    return 0;
}

static const char *setting(void *context, const char *name) {
    size_t length = strlen(name), index = setting_count;
    while (index--)
        if (strncmp(settings[index], name, length) == 0 && settings[index][length] == '=')
            return settings[index] + length + 1;
    return NULL;
}

static const struct kernel_param_ops setting_operations = {.set = add_setting};
module_param_cb(setting, &setting_operations, NULL, 0);
MODULE_PARM_DESC(setting, "A setting, as in setting=OMP_NUM_THREADS=4. It may be repeated.");

static bool check;
module_param(check, bool, 0);
MODULE_PARM_DESC(check, "Run the contract check first.");

static const struct bomp_table table = {
    .size = sizeof table,
    .version = BOMP_VERSION,
    .get_tls = get_tls,
    .set_tls = set_tls,
    .thread_create = thread_create,
    .wait = wait,
    .wake = wake,
    .synchronize = synchronize,
    .set_numa = set_numa,
    .topology = topology,
    .yield_now = yield_now,
    .thread_join = thread_join,
    .alloc = allocate,
    .free = release,
    .nanos = nanos,
    .setting = setting,
    .message = message,
    .abort = fail,
    .stack_limit = stack_limit,
    .mutex_create = mutex_create,
    .mutex_lock = take,
    .mutex_unlock = give,
    .mutex_destroy = destroy,
};

static struct file *recording;

#ifdef BOMP_TOOLS
static char *trace;
module_param(trace, charp, 0);
MODULE_PARM_DESC(trace, "A file or a device to add the recording of a timeline to.");

static int drain(void *context, const void *bytes, size_t length) {
    static DEFINE_MUTEX(in_use);
    ssize_t written = 1;
    mutex_lock(&in_use);
    while (length && (written = kernel_write(recording, bytes, length, &recording->f_pos)) > 0)
        bytes = (const char *)bytes + written, length -= written;
    mutex_unlock(&in_use);
    return written <= 0;
}

static int __init start_trace(void) {
    struct file *file =
        trace ? filp_open(trace, O_WRONLY | O_CREAT | O_APPEND | O_LARGEFILE | O_NOCTTY, 0600)
              : NULL;
    if (IS_ERR(file)) {
        pr_err("cannot write %s: %pe\n", trace, file);
        return PTR_ERR(file);
    }
    recording = file;
    bomp_trace(file ? drain : NULL, NULL);
    return 0;
}
#else
static int __init start_trace(void) { return 0; }
#endif

/* No module that uses OpenMP is left, so no thread is in the runtime, and none will come back. */
static void stop(void) {
    struct thread *thread;
    cancel_delayed_work_sync(&reaper);
    bomp_shutdown();
    if (recording)
        filp_close(recording, NULL);
    while ((thread = find_thread(false)))
        forget(thread);
    /* A worker that was only just starting may have queued it again. */
    cancel_delayed_work_sync(&reaper);
    rcu_barrier();
}

static void __init note(void *context, const char *text, size_t length) {
    printk(KERN_DEBUG "%.*s", (int)length, text);
}

static const char *__init run_check(uint32_t processors) {
    struct bomp_table copy = table;
    copy.message = note;
    return bomp_check(&copy, processors);
}

static int __init start(void) {
    struct bomp_config config = {.size = sizeof config, .processors = num_online_cpus()};
    const char *fault;
    int error = start_trace();
    if (error)
        return error;
    fault = check ? run_check(config.processors) : NULL;
    /* A check that fails may leave a thread in this module's code, which then has to stay. */
    if (WARN(fault, "bomp: %s\n", fault))
        __module_get(THIS_MODULE);
    fault = bomp_install(&table, &config);
    if (fault) {
        pr_err("%s\n", fault);
        stop();
        return -ENOMEM;
    }
    return 0;
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Keel's OpenMP runtime");
MODULE_LICENSE("Dual MIT/GPL");
