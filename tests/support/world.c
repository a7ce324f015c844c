#include "support/world.h"

#include "support/outcome.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *required(const char *variable)
{
    const char *value = getenv(variable);
    if (!value || !*value)
        FAIL("%s is not set: run the tests through make", variable);
    return value;
}

const char *library_path(void)
{
    return required("TEST_LIBRARY");
}

const char *command_path(void)
{
    return required("TEST_COMMAND");
}

const char *host_path(const char *name)
{
    return formatted("%s/%s", required("TEST_HOSTS"), name);
}

const char *source_path(const char *name)
{
    return formatted("%s/%s", required("TEST_SOURCE"), name);
}

const char *emulator(void)
{
    const char *prefix = getenv("TEST_EMULATOR");
    return prefix && *prefix ? prefix : NULL;
}

const char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) ? NULL : name;
    for (const char *folder = required("PATH"); *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        const char *path = formatted("%.*s/%s", length, folder, name);
        if (!access(path, X_OK))
            return path;
        folder += length;
    }
    return NULL;
}

const char *need_program(const char *name)
{
    const char *path = find_program(name);
    if (!path)
        skip_because("%s is not installed", name);
    return path;
}

void need_native(const char *what_for)
{
    if (emulator())
        skip_because("not under an emulator: %s", what_for);
}

void need_root(void)
{
    if (geteuid())
        skip_because("only root can set this up");
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_ms(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}
