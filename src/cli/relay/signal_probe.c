#include "cli/relay/signal_probe.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/calendar.h"

/* Slurm and systemd signal a job's processes one by one, so the probe's copy may arrive up to GRACE_MS late. */
enum { GRACE_MS = 10, ANSWER_TIMEOUT_MS = 2000 };

/* `pkill -f quietlog` must miss the probe, or it would look like a group signal. The argv strings are contiguous. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    memset(program_invocation_name, 0, (size_t)(strchr(*command, '\0') - program_invocation_name));
    prctl(PR_SET_NAME, "signal-witness");
}

void ql_probe_serve(int channel, char **command)
{
    change_name(command);
    for (int signal; (signal = ql_helper_receive(channel, -1)) != QL_NO_ANSWER;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        ql_helper_send(channel, sigtimedwait(&set, NULL, &(struct timespec){0, GRACE_MS * QL_NS_PER_MS}) == signal);
    }
    _exit(0);
}

bool ql_probe_received(const struct ql_helper *probe, int signal)
{
    while (ql_helper_receive(probe->channel, 0) != QL_NO_ANSWER)
        continue; /* Discard a late answer to an earlier query. */
    ql_helper_send(probe->channel, signal);
    return ql_helper_receive(probe->channel, ANSWER_TIMEOUT_MS) == true;
}

void ql_probe_stop(const struct ql_helper *probe)
{
    /* If the probe was reaped already, its pid may have been reused. */
    if (waitpid(probe->pid, NULL, WNOHANG) == 0 && kill(probe->pid, SIGKILL) == 0)
        waitpid(probe->pid, NULL, 0);
}
