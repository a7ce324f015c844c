/* What is under test, and what the machine offers. Each need_ function skips the test, visibly, where it is not met. */
#ifndef TESTS_SUPPORT_WORLD_H
#define TESTS_SUPPORT_WORLD_H

#include <stdbool.h>

const char *library_path(void);
const char *command_path(void);
const char *host_path(const char *name);
const char *source_path(const char *name);

/* The command prefix that runs the hosts (TEST_EMULATOR), or NULL where they run by themselves. */
const char *emulator(void);

/* A program's path, or NULL. A name with no slash is searched for in PATH. */
const char *find_program(const char *name);
const char *need_program(const char *name);
void need_native(const char *what_for);
void need_root(void);

/* A steady clock. */
double seconds_now(void);
void sleep_ms(int milliseconds);

#endif
