#include "cli/relay/relay.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cause/record.h"
#include "cli/common/console.h"
#include "cli/program/launch.h"
#include "cli/relay/pump.h"
#include "cli/relay/signal_probe.h"
#include "job/run.h"
#include "shm/members.h"

enum { FLUSH_BEFORE_STOP_MS = 1000 };

struct relay {
    char **command;
    struct ql_relayed_pair pair;
    struct ql_helper program, probe, pump;
    bool program_is_stopped;
    sigset_t inherited_mask;
    sighandler_t inherited_sigchld;
};

/* Waits until the pump runs, so that the program writes no output that nobody would read. */
static _Noreturn void exec_when_ready(const struct relay *relay)
{
    /* The relay cannot forward SIGKILL, so the kernel must. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ql_helper_receive(relay->program.channel, -1) == QL_NO_ANSWER)
        _exit(QL_EXIT_CANNOT_START);
    ql_relayed_connect(&relay->pair);
    signal(SIGCHLD, relay->inherited_sigchld);
    sigprocmask(SIG_SETMASK, &relay->inherited_mask, NULL);
    _exit(ql_exec_in_run(relay->command));
}

static void release_streams_and_memory(const struct relay *relay)
{
    ql_relayed_close_sources(&relay->pair);
    ql_point_to_null(STDOUT_FILENO);
    ql_point_to_null(STDERR_FILENO);
    ql_shared_detach();
}

/* The kernel signals a group's youngest member first, so the pump and the probe get a signal before the others do. */
static bool start_processes(struct relay *relay)
{
    if (!ql_helper_fork(&relay->program))
        return false;
    if (!relay->program.pid)
        exec_when_ready(relay);
    ql_relayed_close_write_ends(&relay->pair);
    ql_point_to_null(STDIN_FILENO);
    ql_close_inherited_fds();
    if (!ql_helper_fork(&relay->probe))
        return false;
    if (!relay->probe.pid) {
        close(relay->program.channel);
        release_streams_and_memory(relay);
        ql_probe_serve(relay->probe.channel, relay->command);
    }
    if (!ql_helper_fork(&relay->pump))
        return false;
    if (!relay->pump.pid) {
        close(relay->program.channel);
        close(relay->probe.channel);
        ql_pump(relay->pump.channel, relay->program.pid, &relay->pair);
    }
    release_streams_and_memory(relay);
    ql_helper_send(relay->program.channel, true);
    return true;
}

static void take_default_action(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* The shell sees only the relay, so the relay stops when the program does. */
static void stop_as_well(const struct relay *relay, int number)
{
    ql_helper_send(relay->pump.channel, QL_PROGRAM_HAS_STOPPED);
    ql_helper_receive(relay->pump.channel, FLUSH_BEFORE_STOP_MS);
    take_default_action(number);
    ql_helper_send(relay->pump.channel, QL_RELAY_HAS_RESUMED);
}

/* True once the program has ended. Also reaps orphans, in case the relay is a container's pid 1. */
static bool reap_children(struct relay *relay, int *status)
{
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != relay->program.pid)
            continue;
        if (WIFEXITED(*status) || WIFSIGNALED(*status))
            return true;
        relay->program_is_stopped = WIFSTOPPED(*status);
        if (relay->program_is_stopped)
            stop_as_well(relay, WSTOPSIG(*status));
    }
    return false;
}

static void resume(const struct ql_helper *helper)
{
    if (getpgid(helper->pid) == getpgrp())
        kill(helper->pid, SIGCONT);
}

static void forward_signal(const struct relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    if (number == SIGCONT) {
        resume(&relay->probe);
        resume(&relay->pump);
        if (relay->program_is_stopped)
            kill(relay->program.pid, SIGCONT);
        return;
    }
    if (ql_probe_received(&relay->probe, number) && getpgid(relay->program.pid) == getpgrp())
        return;
    bool is_from_program = info->si_code <= 0 && info->si_pid == relay->program.pid;
    if (!is_from_program)
        kill(relay->program.pid, number);
}

/* Returns the program's wait status. */
static int supervise(struct relay *relay)
{
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(&all, &info);
        int status;
        if (reap_children(relay, &status))
            return status;
        if (number > 0 && number != SIGCHLD)
            forward_signal(relay, &info);
    }
}

/* Discards signals meant for the program, then unblocks, so a new signal can end the wait. False if output was lost. */
static bool flush_output(const struct relay *relay, int status)
{
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &relay->inherited_mask, NULL);
    ql_helper_send(relay->pump.channel, QL_PROGRAM_HAS_ENDED);
    ql_helper_send(relay->pump.channel, WIFEXITED(status) ? WEXITSTATUS(status) : 0);
    ql_helper_send(relay->pump.channel, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    int last_answer = QL_OUTPUT_WAS_LOST;
    for (int answer; (answer = ql_helper_receive(relay->pump.channel, -1)) != QL_NO_ANSWER;)
        last_answer = answer;
    /* Wait, so that the closing notes come before the shell's next prompt. */
    if (last_answer & QL_PUMP_ENDS)
        waitpid(relay->pump.pid, NULL, 0);
    return !(last_answer & QL_OUTPUT_WAS_LOST);
}

static int exit_like_program(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    /* This process's core file would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(WTERMSIG(status));
    return QL_SHELLS_SIGNAL_STATUS + WTERMSIG(status);
}

int ql_relay(char **command)
{
    struct relay relay = {.command = command};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &relay.inherited_mask);
    relay.inherited_sigchld = signal(SIGCHLD, SIG_DFL);
    ql_run.inherited.numbers.flags |= QL_IS_RELAYED;
    ql_shared_ensure();
    if (!ql_relayed_open(&relay.pair) || !start_processes(&relay)) {
        ql_error("cannot start the relay: %s; --no-relay runs the program without it", strerror(errno));
        ql_shared_detach();
        return QL_EXIT_CANNOT_START;
    }
    int status = supervise(&relay);
    ql_probe_stop(&relay.probe);
    bool is_complete = flush_output(&relay, status);
    return status == 0 && !is_complete ? QL_EXIT_CANNOT_START : exit_like_program(status);
}
