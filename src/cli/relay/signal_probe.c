#include "cli/relay/signal_probe.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/calendar.h"

/* Slurm and systemd signal a job's processes one by one. */
enum { GRACE_MS = 10, ANSWER_MS = 2000 };

/* `pkill -f quietlog` must not look like a signal to the whole group. The arguments lie end to end. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    memset(program_invocation_name, 0, (size_t)(strchr(*command, '\0') - program_invocation_name));
    prctl(PR_SET_NAME, "signal-witness");
}

void ql_probe_serve(int line, char **command)
{
    change_name(command);
    for (int signal; (signal = ql_helper_listen(line, -1)) != QL_NO_ANSWER;) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, signal);
        ql_helper_say(line, sigtimedwait(&only, NULL, &(struct timespec){0, GRACE_MS * QL_NS_PER_MS}) == signal);
    }
    _exit(0);
}

bool ql_probe_also_got(const struct ql_helper *probe, int signal)
{
    while (ql_helper_listen(probe->line, 0) != QL_NO_ANSWER)
        continue; /* An answer that came too late for its question. */
    ql_helper_say(probe->line, signal);
    return ql_helper_listen(probe->line, ANSWER_MS) == true;
}

void ql_probe_dismiss(const struct ql_helper *probe)
{
    /* If it was reaped already, its pid may be another's. */
    if (waitpid(probe->pid, NULL, WNOHANG) == 0 && kill(probe->pid, SIGKILL) == 0)
        waitpid(probe->pid, NULL, 0);
}
