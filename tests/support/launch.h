/* How a program is to be run. Every field but argv may be left out. */
#ifndef TESTS_SUPPORT_LAUNCH_H
#define TESTS_SUPPORT_LAUNCH_H

#include "support/scratch.h"

#include <stdbool.h>

typedef enum {
    ON_PIPES,    /* one each for stdout and stderr */
    ON_ONE_PIPE, /* this and the next two put everything in `out` */
    IN_ONE_FILE,
    ON_PTY, /* all three streams, as the controlling terminal: 24 by 80, no echo, and no \r added to output */
    IN_FILES,
} wiring;

typedef struct {
    const char *const *argv;
    const char *const *env; /* NAME=VALUE, over a clean environment: PATH, HOME, TMPDIR, LC_ALL=C.UTF-8 and TERM */
    const char *preload;    /* LD_PRELOAD */
    const char *rules;      /* saved as rules_path(), which QUIETLOG_RULES then names */
    const char *cwd;
    bytes input;
    wiring wiring;
    int timeout_seconds;   /* for each wait */
    void (*prepare)(void); /* runs in the child, just before exec */
} launch;

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ENV(...) ARGS(__VA_ARGS__)
#define HOST(...) with_host_path(ARGS(__VA_ARGS__))
#define QUIETLOG(...) ARGS(command_path(), __VA_ARGS__)
#define SHELL(script) ARGS("sh", "-c", script)

const char *rules_path(void);
const char *const *with_host_path(const char *const *argv);
/* Two lists as one. Either may be NULL. */
const char *const *joined(const char *const *first, const char *const *second);

/* The arguments and the environment to exec, with the emulator where there is one. */
const char *const *launch_arguments(const launch *how);
const char *const *launch_environment(const launch *how);

#endif
