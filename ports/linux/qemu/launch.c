/* Runs a C program in a kernel thread while its module is being loaded.
 *
 * Its arguments and settings come from the standard input of insmod: each record is A and an
 * argument, or E and a setting, and ends with a zero. */
#include "launch.h"

#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/umh.h>

/* The program is linked in after Kbuild has made the module. */
int main(int argc, char **argv) __weak;

struct file *stdout, *stderr;
static char *records, **arguments;
static size_t length;
static DECLARE_COMPLETION(has_ended);

static int status = -1;
module_param(status, int, 0444);

char *getenv(const char *name) {
    char *value = NULL;
    for (char *record = records; record < records + length; record += strlen(record) + 1) {
        size_t matched = *record == 'E' ? str_has_prefix(record + 1, name) : 0;
        if (matched && record[1 + matched] == '=')
            value = record + matched + 2;
    }
    return value;
}

#ifdef BOMP_TOOLS
void bomp_trace_flush(void);

/* The recording is sent on the same port, after these symbols. */
static void send_symbols(void) {
    char *command[] = {"/bin/sh", "-c", "/bin/grep -F '[launcher]' /proc/kallsyms >/dev/ttyS4",
                       NULL};
    if (getenv("BOMP_TRACE"))
        call_usermodehelper(command[0], command, NULL, UMH_WAIT_PROC);
}
#else
static void bomp_trace_flush(void) {}
static void send_symbols(void) {}
#endif

static void finish(int code) {
    bomp_trace_flush();
    cmpxchg(&status, -1, code & 0xff);
    complete(&has_ended);
}

/* Other threads may be anywhere in the program, so the module can never be unloaded. */
void exit(int code) {
    __module_get(THIS_MODULE);
    finish(code);
    for (;;)
        schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
}

static int run(void *unused) {
    int count = 0;
    arguments[count++] = "program";
    for (char *record = records; record < records + length; record += strlen(record) + 1)
        if (*record == 'A')
            arguments[count++] = record + 1;
    finish(main(count, arguments));
    return 0;
}

static struct task_struct *task;

static int __init start(void) {
    struct file *input = fget(0);
    loff_t position = 0;
    stdout = fget(1), stderr = fget(2);
    BUG_ON(!input || !stdout || !stderr);
    length = i_size_read(file_inode(input));
    records = kvzalloc(length + 1, GFP_KERNEL);
    arguments = kvcalloc(length / 2 + 2, sizeof *arguments, GFP_KERNEL);
    BUG_ON(!records || !arguments || kernel_read(input, records, length, &position) != length);
    fput(input);
    send_symbols();
    task = kthread_create(run, NULL, "program");
    BUG_ON(IS_ERR(task));
    wake_up_process(get_task_struct(task));
    wait_for_completion(&has_ended);
    return 0;
}

static void __exit stop(void) {
    kthread_stop(task);
    put_task_struct(task);
    fput(stdout), fput(stderr);
    kvfree(arguments), kvfree(records);
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("Dual MIT/GPL");
