/* A library that uses the runtime in its constructor and its destructor, and a program around it.
 */
#include <assert.h>
#include <omp.h>

#ifdef LIBRARY
int first_team;

static int team(void) {
    int count = 0;
#pragma omp parallel reduction(+ : count)
    count++;
    return count;
}

__attribute__((constructor)) static void begin(void) { first_team = team(); }
__attribute__((destructor)) static void end(void) { assert(team() == 3); }
#else
extern int first_team;

int main(void) { return first_team != 3; }
#endif
