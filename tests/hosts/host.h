/* Shared by the hosts: how they give up. */
#ifndef TESTS_HOSTS_HOST_H
#define TESTS_HOSTS_HOST_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_UNSUPPORTED = 77, EXIT_BROKEN = 99 };

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Fails the test. */
#define CHECK(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void broken(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "\n%s:%d: not so: %s (errno %d)\n", file, line, condition, errno);
    _exit(EXIT_BROKEN);
}

/* Skips the test. */
static inline void require(bool is_supported, const char *what)
{
    if (is_supported)
        return;
    dprintf(STDERR_FILENO, "\nunsupported here: %s (errno %d)\n", what, errno);
    _exit(EXIT_UNSUPPORTED);
}

/* A function that old versions of libc lack. Where this one has it, the result is what a linked call would reach. */
static inline void *newer_function(const char *name)
{
    require(dlsym(dlopen("libc.so.6", RTLD_NOW), name) != NULL, name);
    return dlsym(RTLD_DEFAULT, name);
}

static inline void put(int fd, const char *text)
{
    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
}

static inline void nap_us(long microseconds)
{
    struct timespec rest = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (nanosleep(&rest, &rest) != 0)
        continue;
}

#endif
