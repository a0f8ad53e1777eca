/* Prints the seconds since 1970. */
#include <stdio.h>
#include <time.h>

int main(void) {
    printf("%lu\n", (unsigned long)time(NULL));
    return clock() == (clock_t)-1;
}
