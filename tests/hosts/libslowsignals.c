/* Preloaded behind quietlog, it holds up a second thread that looks at SIGHUP's handler, and says so in "slow". */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "host.h"

static int (*libcs)(int, const struct sigaction *, struct sigaction *);

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sigaction(int signal, const struct sigaction *action, struct sigaction *previous)
{
    if (!libcs)
        libcs = (__typeof__(libcs))dlsym(RTLD_NEXT, "sigaction");
    if (signal == SIGHUP && !action && syscall(SYS_gettid) != getpid()) {
        put(open("slow", O_WRONLY | O_CREAT, 0600), "held up");
        nap_us(500000);
    }
    return libcs(signal, action, previous);
}
