/* A program's arguments, settings, output and status, for a kernel with picolibc that runs in QEMU.
 */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <stdbool.h>
#include <stddef.h>

/* Sets the environment and *arguments, and returns how many of those there are. */
int launch_read(char ***arguments);

/* Whether the program is to be traced. If so, flush is called however it ends, and launch_drain is
 * the drain that bomp.h describes. */
bool launch_trace(void (*flush)(void));
int launch_drain(void *context, const void *bytes, size_t length);

/* Says why on standard error, and ends as a failure. It takes no lock, so a fault's handler can. */
_Noreturn void launch_fail(const char *what, const char *detail);

void board_write(bool is_error, const char *bytes, size_t length);
_Noreturn void board_exit(int status);

#endif
