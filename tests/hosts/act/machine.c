/* Steps that change, or measure, what the process has to live with. Mounts and names stay in its own namespace. */

#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "act.h"

static void do_rlimit(struct step *step)
{
    int resource = RLIMIT_FSIZE;
    if (take_word(step, "descriptors"))
        resource = RLIMIT_NOFILE;
    else if (take_word(step, "threads"))
        resource = RLIMIT_NPROC;
    else if (take_word(step, "memory"))
        resource = RLIMIT_AS;
    rlim_t most = (rlim_t)take_number(step);
    struct rlimit limit = {most, most};
    /* A disk may get room again. */
    if (resource == RLIMIT_FSIZE)
        CHECK(!getrlimit(resource, &limit));
    limit.rlim_cur = most;
    require(!setrlimit(resource, &limit), "setrlimit");
}

static void do_hostname(struct step *step)
{
    require(!unshare(CLONE_NEWUTS) && !sethostname(step->text, step->length), "a host name of its own");
}

static void do_tmpfs(struct step *step)
{
    unsigned long flags = take_word(step, "readonly") ? MS_RDONLY : 0;
    char options[32];
    snprintf(options, sizeof options, "size=%dk", take_number(step));
    require(!unshare(CLONE_NEWNS) && !mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
                !mount("none", step->text, "tmpfs", flags, options),
            "a mount of its own");
}

static void do_unshare(struct step *step)
{
    (void)step;
    int result = unshare(CLONE_NEWUSER);
    CHECK(!result || errno != EINVAL); /* which would mean a second thread */
    require(!result, "user namespaces");
}

static void do_user(struct step *step)
{
    unsigned id = (unsigned)take_number(step);
    require(!setgid(id) && !setuid(id), "changing user");
}

/* As systemd's MemoryDenyWriteExecute does. The kernel's numbers are spelled out for old headers. */
static bool deny_by_seccomp(void)
{
    enum { NUMBER_AT = 0, THIRD_ARGUMENT_AT = 32, REFUSE = 0x50000, ALLOW = 0x7fff0000 };
    enum { SET_NO_NEW_PRIVS = 38, MODE_FILTER = 2 };
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NUMBER_AT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, THIRD_ARGUMENT_AT),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, REFUSE | EPERM),
        BPF_STMT(BPF_RET | BPF_K, ALLOW),
    };
    return !prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, MODE_FILTER, &(struct sock_fprog){COUNT(code), code});
}

static void do_noexec(struct step *step)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    require(take_word(step, "seccomp") ? deny_by_seccomp() : !prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0),
            "denying executable memory");
    CHECK(mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

static void do_noclone(struct step *step)
{
    enum { CLONE3 = 435, KILL = 0, ALLOW = 0x7fff0000, SET_NO_NEW_PRIVS = 38, MODE_FILTER = 2 };
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLONE3, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, KILL),
        BPF_STMT(BPF_RET | BPF_K, ALLOW),
    };
    struct sock_fprog filter = {COUNT(code), code};
    require(!prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                !(take_word(step, "syscall") ? syscall(SYS_prctl, PR_SET_SECCOMP, MODE_FILTER, &filter)
                                             : prctl(PR_SET_SECCOMP, MODE_FILTER, &filter)),
            "a seccomp filter");
}

/* The way a daemon drops root and keeps one capability, which only the calling thread has. */
static void do_daemon_user(struct step *step)
{
    enum { VERSION_3 = 0x20080522, SETGID_BIT = 1 << 6 };
    unsigned id = (unsigned)take_number(step);
    unsigned header[] = {VERSION_3, 0};
    unsigned sets[6] = {SETGID_BIT, SETGID_BIT};
    require(!prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) && !setuid(id) && !syscall(SYS_capset, header, sets), "changing user");
    CHECK(!setgid(id));
}

static void do_status(struct step *step)
{
    static char status[8192];
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(fd >= 0 && read(fd, status, sizeof status - 1) > 0 && !close(fd));
    const char *line = strstr(status, step->text);
    CHECK(line && write(STDOUT_FILENO, line, strcspn(line, "\n") + 1) > 0);
}

const struct verb machine_verbs[] = {
    {"rlimit", do_rlimit},        /* [descriptors|threads|memory] AMOUNT: by default, of a file's bytes */
    {"hostname", do_hostname},    /* NAME */
    {"tmpfs", do_tmpfs},          /* [readonly] KIB PATH */
    {"unshare", do_unshare},      /* into a new user namespace */
    {"user", do_user},            /* ID */
    {"noexec", do_noexec},        /* prctl|seccomp */
    {"noclone", do_noclone},      /* [syscall]: seccomp kills whatever starts a thread or process */
    {"keepcaps", do_daemon_user}, /* ID */
    {"status", do_status},        /* FIELD: prints that line of /proc/self/status */
    {0},
};
