/* Where a table is full, a lock is stuck or a server stalls, lines show and data is left alone. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "preload/common.h"

#define MOVED "redirect \"^moved\" to=moved.log\n"

static void a_host_can_lock_its_memory(void **state)
{
    need_root();
    need_native("the memory is the emulator's");
    if (RUN(.argv = HOST("locker", "lock"))->err.length)
        skip_because("this glibc's own libraries are over the limit");
    process *p = RUN_PRELOADED(.argv = HOST("locker", "noise", "same 1", "lock", "noise", "same 2", "other", "other"),
                               .rules = NOISE "once \"same\" key=shape\nonce \"other\"\n");
    expect_run(p, "", "same 1\nother\n");
}

static void a_full_shared_memory_does_not_stop_a_redirect(void **state)
{
    need_root();
    process *p = RUN(.argv = ACT("tmpfs 256 /dev/shm", formatted("setenv LD_PRELOAD=%s", library_path()),
                                 "system cat /dev/zero >/dev/shm/all 2>/dev/null; echo moved; echo noise"),
                     .rules = NOISE MOVED);
    expect_run(p, "", "");
    expect_file(FOLDER "moved.log", "moved\n");
}

static void only_quietlogs_own_files_are_swept(void **state)
{
    need_root();
    write_file("text", repeated("mine\n", 4000));
    process *p = RUN(.argv = ACT("tmpfs 256 /dev/shm", formatted("setenv LD_PRELOAD=%s", library_path()),
                                 "system umask 77; cd /dev/shm; : >quietlog-notes; : >quietlog-7-notes; "
                                 "cp $OLDPWD/text quietlog-7-0123456789abcdef; : >quietlog-7-fedcba9876543210; "
                                 "QUIETLOG_NAME=next ls"));
    expect_contains(p->out, "quietlog-notes\n");
    expect_contains(p->out, "quietlog-7-notes\n");
    expect_contains(p->out, "quietlog-7-0123456789abcdef\n");
    expect_lacks(p->out, "fedcba");
}

static void a_binary_stream_stays_data_after_many_other_facts(void **state)
{
    need_native("it starts other programs");
    process *p = RUN_PRELOADED(.argv = SHELL("head -c1 /dev/zero; for i in $(seq 200); do env true 2>&1 | tee t; done; "
                                             "env echo noise; true"),
                               .rules = NOISE);
    expect_bytes(p->out, copied("\0noise\n", 7));
}

/* The first child is out of the run for a while, as a static program is, and comes back when all others are gone. */
static void captures_stay_data_however_many_children_are_on_their_way(void **state)
{
    need_native("it starts other programs");
    write_file("child", "flock gate true; env -u QUIETLOG echo noise | cat >saved\n");
    int gate = open("gate", O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    assert_return_code(flock(gate, LOCK_EX), errno);
    process *p =
        START_PRELOADED(.argv = SHELL("QUIETLOG=0 sh child & for i in $(seq 1500); do env true; done"), .rules = NOISE);
    await_exit(p);
    close(gate);
    expect_text(await_file("saved", "\n"), "noise\n");
}

static void a_stuck_lock_leaves_lines_on_their_stream(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("err ready\n", "read", "err moved\n"), .rules = MOVED);
    await_err(p, "ready\n");
    int fd = open(shared_memory_of(p), O_RDWR | O_CLOEXEC);
    assert_return_code(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}), errno);
    send_text(p, "\n");
    finish(p);
    close(fd);
    expect_run(p, "", "ready\nmoved\n");
    expect_contains(p->err, "it is locked by a stalled process");
    assert_false(exists(FOLDER));
}

struct stall {
    unsigned call;
    unsigned argument;
    unsigned flag; /* in that argument */
    const char *step;
};

static const struct stall *stall;

/* The call then waits for an answer that never comes, as from a file server. */
static void stall_one_call(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, stall->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned)offsetof(struct seccomp_data, args) + 8 * stall->argument),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, stall->flag, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){COUNT(steps), steps});
    if (fcntl((int)listener, F_SETFD, 0) < 0)
        _exit(1);
}

static void a_stalled_file_server_does_not_make_the_host_deaf(void **state)
{
    need_native("the system calls are the emulator's");
    stall = *state;
    process *p = START_PRELOADED(.argv = ACT("err noise\n", stall->step, "sleep forever"), .prepare = stall_one_call,
                                 .rules = formatted(NOISE MOVED "#%s\n", repeated("-", 1 << 20)));
    const char *path = formatted("/proc/%d/syscall", p->pid);
    for (int waited_ms = 0; !matches(read_file(path), formatted("^%u ", stall->call)); waited_ms++) {
        assert_in_range(waited_ms, 0, PATIENCE_SECONDS * 1000);
        sleep_ms(1);
    }
    send_signal(p, SIGTERM);
    expect_signal(finish(p), SIGTERM);
}

static void another_users_memory_is_not_waited_for(void **state)
{
    static const struct stall locking = {SYS_flock, 1, LOCK_SH, NULL};
    need_root();
    need_native("the system calls are the emulator's");
    const char *const *env = ENV(formatted("QUIETLOG_RUN=%s", scratch_path("")));
    process *first = START_PRELOADED(.argv = ACT("out ready\n", "sleep forever"), .rules = NOISE, .env = env);
    await_out(first, "ready\n");
    const char *path = shared_memory_of(first);
    assert_return_code(chown(path, 54321, 54321), errno);
    stall = &locking;
    expect_run(RUN_PRELOADED(.argv = ACT("out noise\n", "out wanted\n"), .rules = NOISE, .env = env,
                             .prepare = stall_one_call),
               "wanted\n", "");
    assert_return_code(unlink(path), errno);
}

int main(void)
{
    static const struct stall reading = {SYS_read, 2, 1 << 20, "err shown\n"};
    static const struct stall making = {SYS_mkdirat, 2, 0777, "err moved\n"};
    static const struct stall opening = {SYS_openat, 2, O_APPEND, "err moved\n"};
    const struct CMUnitTest tests[] = {
        TEST(a_host_can_lock_its_memory),
        TEST(a_full_shared_memory_does_not_stop_a_redirect),
        TEST(only_quietlogs_own_files_are_swept),
        TEST(a_binary_stream_stays_data_after_many_other_facts),
        TEST(captures_stay_data_however_many_children_are_on_their_way),
        TEST(another_users_memory_is_not_waited_for),
        TEST(a_stuck_lock_leaves_lines_on_their_stream),
        CASE(a_stalled_file_server_does_not_make_the_host_deaf, "reading rules", &reading),
        CASE(a_stalled_file_server_does_not_make_the_host_deaf, "making the folder", &making),
        CASE(a_stalled_file_server_does_not_make_the_host_deaf, "opening a log", &opening),
    };
    return RUN_TESTS(tests);
}
