/* A process to look at. It takes the name in its argument, says so, and for each byte of input runs
 * itself afresh. */
#include <grp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    /* Only root may; others still have the fixture with as many groups. */
    static gid_t groups[5000];
    for (int i = 0; i < 5000; i++)
        groups[i] = 100000 + i;
    (void)!setgroups(5000, groups);
    prctl(PR_SET_NAME, argv[argc - 1]);
    char byte;
    if (write(1, "\n", 1) == 1 && read(0, &byte, 1) == 1)
        execv("/proc/self/exe", argv);
}
