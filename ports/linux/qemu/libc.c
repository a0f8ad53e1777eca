/* As much of a C library as integer programs need, under the names that glibc's headers use. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "launch.h"

/* A program may import what this module does and no more, as only those get version checks. */
#define BOMP_EXPORT(name) void name(void);
#include "exports.h"
#undef BOMP_EXPORT
#define BOMP_EXPORT(name) name,
static const void *const imports[] __used = {
#include "exports.h"
    memchr,  memcmp,  memcpy, memmove, memset, snprintf,  sprintf,    sscanf,      strcat,
    strchr,  strcmp,  strcpy, strcspn, strlen, strncat,   strncmp,    strncpy,     strnlen,
    strpbrk, strrchr, strsep, strspn,  strstr, vsnprintf, strcasecmp, strncasecmp, vsprintf};

/* It keeps each call's output whole. */
static DEFINE_MUTEX(output);

size_t fwrite(const void *bytes, size_t size, size_t count, struct file *stream) {
    size_t done = 0, length = size * count;
    ssize_t written = 1;
    mutex_lock(&output);
    while (done < length && written > 0) {
        written = kernel_write(stream, (const char *)bytes + done, length - done, &stream->f_pos);
        done += max(written, 0L);
    }
    mutex_unlock(&output);
    return size ? done / size : 0;
}

int vfprintf(struct file *stream, const char *format, va_list arguments) {
    char *text = kvasprintf(GFP_KERNEL, format, arguments);
    int length = text ? fwrite(text, 1, strlen(text), stream) : -1;
    kfree(text);
    return length;
}

int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }

int fprintf(struct file *stream, const char *format, ...) {
    va_list arguments;
    int length;
    va_start(arguments, format);
    length = vfprintf(stream, format, arguments);
    va_end(arguments);
    return length;
}

int printf(const char *format, ...) {
    va_list arguments;
    int length;
    va_start(arguments, format);
    length = vfprintf(stdout, format, arguments);
    va_end(arguments);
    return length;
}

int fputs(const char *text, struct file *stream) { return fwrite(text, 1, strlen(text), stream); }
int puts(const char *line) { return printf("%s\n", line); }
int fputc(int c, struct file *stream) { return fwrite(&(char){c}, 1, 1, stream) ? (u8)c : -1; }
int putc(int c, struct file *stream) { return fputc(c, stream); }
int putchar(int c) { return fputc(c, stdout); }
int fflush(struct file *stream) { return 0; }

/* Each block follows its size, which keeps it aligned to 16 bytes. */
struct block {
    size_t size;
    char bytes[] __aligned(16);
};

void *malloc(size_t size) {
    const gfp_t flags = GFP_KERNEL | __GFP_NOWARN;
    struct block *block = size < INT_MAX / 2 ? kvmalloc(sizeof *block + size, flags) : NULL;
    if (!block)
        return NULL;
    block->size = size;
    return block->bytes;
}

void free(void *memory) { kvfree(memory ? (struct block *)memory - 1 : NULL); }

void *calloc(size_t count, size_t size) {
    void *memory = malloc(array_size(count, size));
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *realloc(void *old, size_t size) {
    void *memory = malloc(size);
    if (memory && old) {
        memcpy(memory, old, min(((struct block *)old)[-1].size, size));
        free(old);
    }
    return memory;
}

char *strdup(const char *text) {
    char *copy = malloc(strlen(text) + 1);
    return copy ? strcpy(copy, text) : NULL;
}

long strtol(const char *text, char **end, int base) {
    text = skip_spaces(text);
    return simple_strtol(text + (*text == '+'), end, base);
}

unsigned long strtoul(const char *text, char **end, int base) { return strtol(text, end, base); }
long atol(const char *text) { return strtol(text, NULL, 10); }
int atoi(const char *text) { return atol(text); }

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    sort(items, count, size, compare, NULL);
}

int usleep(unsigned micros) { return fsleep(micros), 0; }
unsigned sleep(unsigned seconds) { return ssleep(seconds), 0; }

/* The status that a shell gives for SIGABRT. */
void abort(void) { exit(134); }
void _exit(int status) { exit(status); }

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    fprintf(stderr, "%s:%u: %s: assertion failed: %s\n", file, line, function, condition);
    abort();
}
