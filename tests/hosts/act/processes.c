/* Steps that start and end processes. */

#include <limits.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "act.h"

enum { MAX_ARGUMENTS = 128 };

static char own_path[PATH_MAX];
static struct block at_exit;

void find_own_path(void)
{
    CHECK(readlink("/proc/self/exe", own_path, sizeof own_path - 1) > 0);
}

static void do_fork(struct step *step)
{
    pid_t (*split)(void) = take_word(step, "_Fork") ? newer_function("_Fork") : (void *)fork;
    pid_t child = split();
    CHECK(child >= 0);
    if (child)
        return;
    step->block.member = step->block.round;
    play(step->block);
    _exit(0);
}

static void do_vfork(struct step *step)
{
    if (!vfork()) {        // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        play(step->block); // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
}

static void do_wait(struct step *step)
{
    int expected = step->length ? take_number(step) : 0;
    for (int status; wait(&status) > 0;)
        CHECK(status == expected);
}

/* This host again, under the given name, with the block as its steps. */
static void gather_arguments(struct step *step, char *arguments[MAX_ARGUMENTS])
{
    static char name[NAME_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(step->text, " {"), step->text);
    char **end = step_after(step->block.steps - 1) - 1;
    size_t count = (size_t)(end - step->block.steps);
    CHECK(count + 2 <= MAX_ARGUMENTS);
    arguments[0] = *name ? name : own_path;
    memcpy((void *)(arguments + 1), (void *)step->block.steps, count * sizeof *arguments);
    arguments[count + 1] = NULL;
}

static void do_exec(struct step *step)
{
    char *arguments[MAX_ARGUMENTS];
    gather_arguments(step, arguments);
    CHECK(execv(own_path, arguments) == 0);
}

static void do_spawn(struct step *step)
{
    char *arguments[MAX_ARGUMENTS];
    pid_t child;
    gather_arguments(step, arguments);
    CHECK(posix_spawn(&child, own_path, NULL, NULL, arguments, environ) == 0);
}

static void do_execl(struct step *step)
{
    CHECK(execl(step->text, step->text, (char *)NULL) == -1 && errno == ENOENT);
}

static void do_system(struct step *step)
{
    CHECK(system(step->text) == 0); // NOLINT(cert-env33-c)
}

static void do_daemon(struct step *step)
{
    (void)step;
    CHECK(daemon(1, 1) == 0);
}

static void play_at_exit(void)
{
    play(at_exit);
}

static void do_atexit(struct step *step)
{
    at_exit = step->block;
    CHECK(take_word(step, "quick") ? !at_quick_exit(play_at_exit) : !atexit(play_at_exit));
}

static void do_end(struct step *step)
{
    int status = take_number(step);
    if (take_word(step, "_exit"))
        _exit(status);
    if (take_word(step, "_Exit"))
        _Exit(status);
    if (take_word(step, "quick_exit"))
        quick_exit(status);
    if (take_word(step, "exit_group"))
        syscall(SYS_exit_group, status);
    exit(status);
}

static void do_setenv(struct step *step)
{
    char *entry = strdup(step->text);
    char *equals = strchr(entry, '=');
    if (equals)
        *equals = '\0';
    CHECK(equals ? !setenv(entry, equals + 1, 1) : !unsetenv(entry));
    free(entry);
}

static void do_getenv(struct step *step)
{
    const char *value = getenv(step->text);
    puts(value ? value : "(unset)");
}

static void do_chdir(struct step *step)
{
    CHECK(chdir(step->text) == 0);
}

const struct verb process_verbs[] = {
    {"fork", do_fork},     /* [_Fork] {: the child's %t is the round, and it ends by _exit */
    {"vfork", do_vfork},   /* { */
    {"wait", do_wait},     /* [STATUS]: for all children */
    {"exec", do_exec},     /* [NAME] { */
    {"spawn", do_spawn},   /* [NAME] { */
    {"execl", do_execl},   /* PATH: goes on if there is no such program */
    {"system", do_system}, /* COMMAND */
    {"daemon", do_daemon},
    {"atexit", do_atexit}, /* [quick] { */
    {"end", do_end},       /* STATUS [_exit|_Exit|quick_exit|exit_group] */
    {"setenv", do_setenv}, /* NAME[=VALUE] */
    {"getenv", do_getenv}, /* NAME: prints it */
    {"chdir", do_chdir},   /* PATH */
    {0},
};
