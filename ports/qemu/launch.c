/* The files that `cargo xtask run` shares with a kernel, through semihosting. */
#include "launch.h"

#include <semihost.h>
#include <stdlib.h>
#include <string.h>

extern char **environ;

/* Each record is A and an argument, or E and a setting, and ends with a zero. */
int launch_read(char ***arguments) {
    int file = sys_semihost_open("launch", SH_OPEN_R_B), count = 1, settings = 0;
    size_t length = file < 0 ? 0 : sys_semihost_flen(file);
    char *text = malloc(length + 1);
    environ = calloc(length / 2 + 1, sizeof *environ);
    *arguments = calloc(length / 2 + 2, sizeof **arguments);
    if (file < 0 || !text || !environ || !*arguments || sys_semihost_read(file, text, length) != 0)
        launch_fail("cannot read the file", "launch");
    (*arguments)[0] = "program";
    for (size_t at = 0; at < length; at += strlen(&text[at]) + 1) {
        if (text[at] == 'A')
            (*arguments)[count++] = &text[at + 1];
        else
            environ[settings++] = &text[at + 1];
    }
    return count;
}

void board_write(bool is_error, const char *bytes, size_t length) {
    int file = sys_semihost_open(":tt", is_error ? SH_OPEN_A : SH_OPEN_W);
    sys_semihost_write(file, bytes, length);
    sys_semihost_close(file);
}

static int trace;
static void (*launch_flush)(void);

bool launch_trace(void (*flush)(void)) {
    if (!getenv("BOMP_TRACE"))
        return false;
    trace = sys_semihost_open("trace", SH_OPEN_W_B);
    launch_flush = flush;
    return true;
}

int launch_drain(void *context, const void *bytes, size_t length) {
    (void)context;
    return sys_semihost_write(trace, bytes, length) != 0;
}

void board_exit(int status) {
    if (launch_flush)
        launch_flush();
    char byte = status;
    sys_semihost_write(sys_semihost_open("status", SH_OPEN_W_B), &byte, 1);
    sys_semihost_exit(ADP_Stopped_ApplicationExit, 0);
}

void launch_fail(const char *what, const char *detail) {
    const char *parts[] = {what, ": ", detail, "\n"};
    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
        board_write(true, parts[part], strlen(parts[part]));
    board_exit(1);
}
