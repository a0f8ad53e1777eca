/* What the C library needs of the module that runs a program. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <linux/fs.h>

/* Those of insmod. The C library's FILE is a struct file. */
extern struct file *stdout, *stderr;

char *getenv(const char *name);
void __noreturn exit(int status);

#endif
