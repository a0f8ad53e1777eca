/* Prints the seconds since 1970, if the time of day follows a sleep. */
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    struct timeval before, after;
    gettimeofday(&before, NULL);
    usleep(20000);
    gettimeofday(&after, NULL);
    if ((after.tv_sec - before.tv_sec) * 1000000 + after.tv_usec - before.tv_usec >= 20000)
        printf("%lu\n", (unsigned long)time(NULL));
    return clock() == (clock_t)-1;
}
