// player PROGRAM LEDGER CONTROL_FD [FIRST END]: plays the steps of a program that generate.py made, or only those
// from FIRST to END. It notes in LEDGER when each step ran and what it returned, and asks the test for help on
// CONTROL_FD.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "../hosts/host.h"

namespace
{

// Thread 0 is the one that a process starts with. The last two only retry the writes of others.
enum { THREADS = 8, SAME_THREAD = -1, ALARM_HANDLER = -2, WORKER_PROCESS = -3 };
enum { FIRST_FILE = 10, FILE_COUNT = 2 };

struct Step;
using Verb = std::function<long(const Step &)>;

struct Step {
    int index;
    int thread;
    int number; // a descriptor, a status or milliseconds
    int end;    // the index behind this step and its block
    std::string text;
    Verb verb;
};

struct Entry {
    long began, ended, result;
};

struct Worker {
    bool is_running;
    pthread_t id;
    sem_t go, done;
    const std::function<void()> *job; // none: the thread ends
};

Step *steps; // never freed: a thread may exit while others look at them
Entry *ledger;
char **arguments;
int control;
int worker_line; // a socket, on which the worker process gets a step's index and answers when it is done
FILE *files[FILE_COUNT];
Worker workers[THREADS];
thread_local int own_thread;
const Step *handled_block, *exit_block;
volatile int next_alarm_step, alarm_end;
int (*libc_fflush)(FILE *);
int (*libc_fputs)(const char *, FILE *);

long now()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        CHECK(errno == EINTR);
}

void *work(void *argument)
{
    auto *self = static_cast<Worker *>(argument);
    own_thread = static_cast<int>(self - workers);
    for (await(&self->go); self->job != nullptr; await(&self->go)) {
        (*self->job)();
        sem_post(&self->done);
    }
    return nullptr;
}

void start_job(int thread, const std::function<void()> *job)
{
    Worker &worker = workers[thread];
    if (!worker.is_running) {
        worker.is_running = true;
        CHECK(!sem_init(&worker.go, 0, 0) && !sem_init(&worker.done, 0, 0));
        CHECK(!pthread_create(&worker.id, nullptr, work, &worker));
    }
    worker.job = job;
    sem_post(&worker.go);
}

void on_thread(int thread, const std::function<void()> &job)
{
    start_job(thread, &job);
    await(&workers[thread].done);
}

long end_thread(int thread)
{
    if (workers[thread].is_running) {
        start_job(thread, nullptr);
        CHECK(!pthread_join(workers[thread].id, nullptr));
    }
    workers[thread].is_running = false;
    return 0;
}

void perform(const Step &step)
{
    ledger[step.index].began = now();
    ledger[step.index].result = step.verb(step);
    ledger[step.index].ended = now();
}

void give_to_worker(int index)
{
    CHECK(write(worker_line, &index, sizeof index) == sizeof index);
}

void await_worker()
{
    for (char done; read(worker_line, &done, 1) != 1;)
        CHECK(errno == EINTR);
}

void perform_own_steps(const Step &block)
{
    for (int i = block.index + 1; i < block.end; i = steps[i].end)
        if (steps[i].thread == own_thread)
            perform(steps[i]);
}

// As a pool's worker, it lives as long as its parent.
long start_worker(const Step & /* step */)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    bool is_worker = fork() == 0;
    worker_line = ends[is_worker ? 1 : 0];
    close(ends[is_worker ? 0 : 1]);
    if (!is_worker)
        return 0;
    own_thread = WORKER_PROCESS;
    for (int index; read(worker_line, &index, sizeof index) == sizeof index; put(worker_line, "."))
        steps[index].thread == WORKER_PROCESS ? perform(steps[index]) : perform_own_steps(steps[index]);
    _exit(0);
}

void play(int first, int end)
{
    for (int i = first; i < end; i = steps[i].end) {
        if (steps[i].thread == SAME_THREAD || steps[i].thread == own_thread) {
            perform(steps[i]);
        } else if (steps[i].thread == WORKER_PROCESS) {
            give_to_worker(i);
            await_worker();
        } else {
            on_thread(steps[i].thread, [i] { perform(steps[i]); });
        }
    }
}

void play_block(const Step &step)
{
    play(step.index + 1, step.end);
}

// Writes all of the text, as a careful program does. With `by_pool`, each retry comes from another thread.
Verb writing(ssize_t (*call)(int, const char *, size_t), bool by_pool = false)
{
    return [=](const Step &step) {
        size_t done = 0;
        auto attempt = [&] {
            errno = EDOM;
            ssize_t count = call(step.number, step.text.data() + done, step.text.size() - done);
            CHECK(count > 0 ? errno == EDOM : count < 0 && (errno == EAGAIN || errno == EINTR));
            done += count > 0 ? static_cast<size_t>(count) : 0;
        };
        attempt();
        for (int turn = 0; done < step.text.size(); turn++) {
            pollfd stream = {step.number, POLLOUT, 0};
            poll(&stream, 1, -1);
            by_pool ? on_thread(THREADS - 1 - turn % 2, attempt) : attempt();
        }
        return done;
    };
}

__attribute__((noinline)) ssize_t by_write(int fd, const char *text, size_t length)
{
    return write(fd, text, length);
}

// As in Python, the buffer's write differs from a direct one only in the depth of the stack.
__attribute__((noinline)) ssize_t from_own_buffer(int fd, const char *text, size_t length)
{
    volatile ssize_t frames[125];
    frames[0] = by_write(fd, text, length);
    return frames[0];
}

ssize_t by_writev(int fd, const char *text, size_t length)
{
    char *start = const_cast<char *>(text);
    iovec parts[] = {{start, length / 3}, {start, 0}, {start + length / 3, length - length / 3}};
    return writev(fd, parts, COUNT(parts));
}

ssize_t by_syscall(int fd, const char *text, size_t length)
{
    return syscall(SYS_write, fd, text, length);
}

FILE *file_of(const Step &step)
{
    if (step.number < FIRST_FILE)
        return step.number == STDOUT_FILENO ? stdout : stderr;
    FILE *&file = files[step.number - FIRST_FILE];
    if (file == nullptr)
        file = fdopen(fcntl(STDOUT_FILENO + step.number - FIRST_FILE, F_DUPFD_CLOEXEC, 0), "w");
    return file;
}

long put_each(const Step &step, bool is_unlocked)
{
    FILE *file = file_of(step);
    long sum = 0;
    if (is_unlocked)
        flockfile(file);
    for (char c : step.text)
        sum += is_unlocked ? putc_unlocked(c, file) : putc(c, file);
    if (is_unlocked)
        funlockfile(file);
    return sum;
}

void play_next_alarm_step(int /* signal */)
{
    int saved_errno = errno;
    while (next_alarm_step < alarm_end && steps[next_alarm_step].thread != ALARM_HANDLER)
        next_alarm_step = steps[next_alarm_step].end;
    const itimerval off = {};
    if (next_alarm_step < alarm_end)
        perform(steps[next_alarm_step++]);
    else
        setitimer(ITIMER_REAL, &off, nullptr);
    errno = saved_errno;
}

void mask_alarm(int how)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, nullptr);
}

// Each thread plays its steps of the block at its own pace, and a timer's signals keep interrupting thread 0.
long play_at_once(const Step &block)
{
    const std::function<void()> own_steps = [&block] { perform_own_steps(block); };
    int others = 0;
    bool has_worker = false;
    for (int i = block.index + 1; i < block.end; i = steps[i].end) {
        others = std::max(others, steps[i].thread);
        has_worker = has_worker || steps[i].thread == WORKER_PROCESS;
    }
    if (has_worker)
        give_to_worker(block.index);
    mask_alarm(SIG_BLOCK);
    for (int thread = 1; thread <= others; thread++)
        start_job(thread, &own_steps);
    next_alarm_step = block.index + 1;
    alarm_end = block.end;
    struct sigaction action = {};
    action.sa_handler = play_next_alarm_step;
    action.sa_flags = block.number != 0 ? SA_RESTART : 0;
    const itimerval often = {{0, 60}, {0, 60}};
    CHECK(!sigaction(SIGALRM, &action, nullptr) && !setitimer(ITIMER_REAL, &often, nullptr));
    mask_alarm(SIG_UNBLOCK);
    own_steps();
    while (next_alarm_step < alarm_end)
        nap_us(100);
    mask_alarm(SIG_BLOCK);
    for (int thread = 1; thread <= others; thread++)
        await(&workers[thread].done);
    if (has_worker)
        await_worker();
    return 0;
}

long status_of(pid_t child)
{
    int status;
    CHECK(child > 0);
    while (waitpid(child, &status, 0) < 0)
        CHECK(errno == EINTR);
    return status;
}

long play_in_fork(const Step &step)
{
    pid_t child = fork();
    if (child != 0)
        return status_of(child);
    own_thread = 0;
    std::fill(workers, workers + THREADS, Worker{});
    play_block(step);
    _exit(EXIT_BROKEN);
}

// Gives `start` the command line that plays the step's block.
Verb starting(long (*start)(char **))
{
    return [=](const Step &step) {
        std::string first = std::to_string(step.index + 1);
        std::string end = std::to_string(step.end);
        char *line[] = {arguments[0],
                        arguments[1],
                        arguments[2],
                        arguments[3],
                        const_cast<char *>(first.c_str()),
                        const_cast<char *>(end.c_str()),
                        nullptr};
        return start(line);
    };
}

long by_spawn(char **line)
{
    pid_t child;
    CHECK(!posix_spawn(&child, line[0], nullptr, nullptr, line, environ));
    return status_of(child);
}

long by_exec(char **line)
{
    execv(line[0], line);
    _exit(EXIT_BROKEN);
}

long by_vfork(char **line)
{
    pid_t child = vfork();
    return child != 0 ? status_of(child) : by_exec(line);
}

long by_system(char **line)
{
    std::string command = "exec \"$PLAYER\"";
    while (*++line != nullptr)
        command.append(" ").append(*line);
    return system(command.c_str());
}

void tell(const Step &step)
{
    CHECK(write(control, &step.index, sizeof step.index) == sizeof step.index);
}

long hear(int fd)
{
    char answer;
    return read(fd, &answer, 1);
}

// A verb, whose result is 0 unless it returns another.
#define DOES(...)                  \
    [](const Step &step) -> long { \
        (void)step;                \
        __VA_ARGS__;               \
        return 0;                  \
    }

std::map<std::string, Verb> all_verbs()
{
    return {
        {"write", writing(by_write)},
        {"write-by-pool", writing(by_write, true)},
        {"own-buffer", writing(from_own_buffer)},
        {"writev", writing(by_writev)},
        {"syscall", writing(by_syscall)},
        {"dprintf", DOES(return dprintf(step.number, "%s", step.text.c_str()))},
        {"printf", DOES(return step.number == 1 ? printf("%s", step.text.c_str())
                                                : fprintf(file_of(step), "%s", step.text.c_str()))},
        {"puts", DOES(return puts(step.text.substr(0, step.text.size() - 1).c_str()) < 0)},
        {"fputs", DOES(return fputs(step.text.c_str(), file_of(step)) < 0)},
        {"libc.fputs", DOES(return libc_fputs(step.text.c_str(), file_of(step)) < 0)},
        {"fwrite", DOES(return fwrite(step.text.data(), step.text.size(), 1, file_of(step)) != 1)},
        {"putc", DOES(return put_each(step, false))},
        {"putc_unlocked", DOES(return put_each(step, true))},
        {"iostream", DOES(return !((step.number == 1 ? std::cout : std::clog) << step.text))},

        {"fflush", DOES(return fflush(file_of(step)))},
        {"fflush(NULL)", DOES(return fflush(nullptr))},
        {"fflush_unlocked", DOES(flockfile(stdout); CHECK(!fflush_unlocked(stdout)); funlockfile(stdout))},
        {"fflush_unlocked(NULL)", DOES(return fflush_unlocked(nullptr))},
        {"libc.fflush(NULL)", DOES(return libc_fflush(nullptr))},
        {"cout.flush", DOES(return !std::cout.flush())},
        {"fcloseall", DOES(return fcloseall())},
        {"fclose", DOES(return fclose(stdout))},
        {"setvbuf", DOES(return setvbuf(stdout, nullptr, step.number, 0))},
        {"fsync", DOES(return fsync(step.number))},
        {"dup2", DOES(int copy = dup(step.number); CHECK(dup2(copy, step.number) >= 0 && !close(copy)))},

        {"at-once", play_at_once},
        {"start-worker", start_worker},
        {"join", DOES(end_thread(step.number))},
        {"sleep", DOES(nap_us(step.number * 1000L))},
        {"listen", DOES(pthread_t id; CHECK(!pthread_create(
                       &id, nullptr, [](void *none) { return hear(0), none; }, nullptr)))},
        {"signal",
         DOES(handled_block = &step; signal(SIGUSR1, [](int) { play_block(*handled_block); }); raise(SIGUSR1))},
        {"longjmp", DOES(jmp_buf here; if (!setjmp(here)) longjmp(here, 1))}, // NOLINT(cert-err52-cpp)
        {"fork", play_in_fork},
        {"posix_spawn", starting(by_spawn)},
        {"vfork", starting(by_vfork)},
        {"system", starting(by_system)},

        {"clog", DOES(tell(step); return hear(control))},
        {"await", DOES(tell(step); return hear(control))},
        {"prompt", DOES(tell(step); return hear(STDIN_FILENO))},
        {"SIGSTOP", DOES(tell(step); raise(SIGSTOP))},

        {"atexit", DOES(exit_block = &step; return atexit([] { play_block(*exit_block); }))},
        {"return", DOES()},
        {"exit", DOES(exit(step.number))},
        {"_exit", DOES(_exit(step.number))},
        {"_Exit", DOES(_Exit(step.number))},
        {"quick_exit", DOES(quick_exit(step.number))},
        {"exit_group", DOES(syscall(SYS_exit_group, step.number))},
        {"pthread_exit", DOES(for (int i = 1; i < THREADS; i++) end_thread(i); pthread_exit(nullptr))},
        {"exec", starting(by_exec)},
        {"abort", DOES(abort())},
        {"SIGTERM", DOES(raise(SIGTERM))},
        {"SIGSEGV",
         DOES(*static_cast<volatile char *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1)},
        {"SIGKILL", DOES(raise(SIGKILL))},
    };
}

// The first line has the number of steps. Each other has THREAD VERB NUMBER END :TEXT, with / for a newline.
int read_program(const char *path)
{
    const auto verbs = all_verbs();
    std::ifstream file(path);
    int count = 0;
    file >> count;
    steps = new Step[static_cast<size_t>(count)];
    for (int i = 0; i < count; i++) {
        Step &step = steps[i];
        step.index = i;
        std::string verb;
        CHECK(file >> step.thread >> verb >> step.number >> step.end >> step.text);
        step.verb = verbs.at(verb);
        step.text.erase(0, 1);
        std::replace(step.text.begin(), step.text.end(), '/', '\n');
    }
    return count;
}

} // namespace

int main(int count, char **given)
{
    CHECK(count == 4 || count == 6);
    arguments = given;
    control = atoi(given[3]);
    int step_count = read_program(given[1]);
    int fd = open(given[2], O_RDWR);
    void *mapped = mmap(nullptr, sizeof(Entry) * static_cast<size_t>(step_count), PROT_WRITE, MAP_SHARED, fd, 0);
    const rlimit no_core = {0, 0};
    CHECK(mapped != MAP_FAILED && !close(fd) && !setrlimit(RLIMIT_CORE, &no_core));
    ledger = static_cast<Entry *>(mapped);
    // As Python's ctypes does: these are libc's own functions, whatever is preloaded.
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    libc_fflush = reinterpret_cast<decltype(libc_fflush)>(dlsym(libc, "fflush"));
    libc_fputs = reinterpret_cast<decltype(libc_fputs)>(dlsym(libc, "fputs"));
    mask_alarm(SIG_BLOCK);
    play(count == 6 ? atoi(given[4]) : 0, count == 6 ? atoi(given[5]) : step_count);
    return 0;
}
