/* Loads primes.ko, as insmod does but with a nice value of 7, and then stays until it is killed. It
 * is sent to a guest over a serial port, so it does without the C library's start-up code. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

void stay(void) {
    syscall(SYS_setpriority, 0, 0, 7);
    syscall(SYS_finit_module, syscall(SYS_open, "primes.ko", O_RDONLY), "", 0);
    syscall(SYS_pause);
}
