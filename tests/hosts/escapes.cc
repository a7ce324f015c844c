// escapes throw|jump fputs|fflush|fflush_unlocked: a signal handler leaves that call for good. Then other threads
// print.
#include <csetjmp>
#include <csignal>
#include <stdio_ext.h>
#include <string>
#include <sys/resource.h>
#include <thread>

#include "host.h"

namespace
{

enum { STACK_BYTES = 1 << 17 };

sigjmp_buf escape;
bool throws;

void leave(int number)
{
    if (throws)
        throw number;
    siglongjmp(escape, 1);
}

void limit_files(bool is_limited)
{
    rlimit limit{};
    CHECK(!getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = is_limited ? 0 : limit.rlim_max;
    CHECK(!setrlimit(RLIMIT_FSIZE, &limit));
}

// stdout is a file, so the write raises SIGXFSZ.
void write_past_limit(const std::string &call)
{
    static const std::string lines(1 << 16, '\n');
    limit_files(true);
    if (call == "fputs")
        fputs(lines.c_str(), stdout);
    fputs("refused\n", stdout);
    if (call == "fflush")
        fflush(stdout);
    fflush_unlocked(stdout);
    CHECK(!"the handler has run");
}

void print_in_two_threads()
{
    fputs("wan", stdout);
    std::thread([] { fputs("noise\n", stdout); }).join();
    fputs("ted\n", stdout);
    fflush(stdout);
}

// The handler's stack lies above the interrupted frames, so longjmp skips their cleanups.
void escape_and_go_on(const std::string &call)
{
    char memory[STACK_BYTES];
    stack_t stack{memory, 0, sizeof memory};
    struct sigaction action = {};
    action.sa_handler = leave;
    action.sa_flags = SA_ONSTACK;
    CHECK(!sigaltstack(&stack, nullptr) && !sigaction(SIGXFSZ, &action, nullptr));
    try {
        if (!sigsetjmp(escape, 1))
            write_past_limit(call);
    } catch (int number) {
        CHECK(number == SIGXFSZ);
    }
    limit_files(false);
    __fpurge(stdout);
    std::thread(print_in_two_threads).join();
    // It runs whatever cleanups are still listed.
    pthread_exit(nullptr);
}

} // namespace

int main(int count, char **arguments)
{
    CHECK(count == 3);
    throws = std::string(arguments[1]) == "throw";
    std::thread(escape_and_go_on, arguments[2]).join();
}
