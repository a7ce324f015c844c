/*
 * pushback nonblocking|interrupted FILE BYTES: after a line of input, copies FILE to a stdout that pushes back, BYTES
 * at a time, and retries as a careful program does. Says "refused" on stderr at the first EAGAIN or EINTR. With
 * INTERLUDE set, it prints that before each retry, as the handler of a Python program might.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "host.h"

static void interrupt(int number)
{
    (void)number;
}

static void write_carefully(const char *bytes, size_t length, int passing_error,
                            const char *interlude) // NOLINT(misc-no-recursion)
{
    static bool was_refused;
    while (length) {
        ssize_t written = write(STDOUT_FILENO, bytes, length);
        if (written > 0) {
            CHECK((size_t)written <= length);
            interlude = NULL;
            bytes += written;
            length -= (size_t)written;
            continue;
        }
        CHECK(written == -1 && errno == passing_error);
        if (!was_refused)
            put(STDERR_FILENO, "refused\n");
        was_refused = true;
        poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        if (interlude)
            write_carefully(interlude, strlen(interlude), passing_error, NULL);
    }
}

int main(int count, char **arguments)
{
    static char chunk[1 << 20];
    CHECK(count == 4);
    bool is_nonblocking = strcmp(arguments[1], "nonblocking") == 0;
    size_t chunk_bytes = strtoul(arguments[3], NULL, 10);
    FILE *file = fopen(arguments[2], "r");
    CHECK(file && chunk_bytes <= sizeof chunk);
    CHECK(getchar() == '\n');
    if (is_nonblocking) {
        CHECK(!fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK));
    } else {
        CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL));
        CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    }
    for (size_t length; !feof(file) && (length = fread(chunk, 1, chunk_bytes, file));)
        write_carefully(chunk, length, is_nonblocking ? EAGAIN : EINTR, getenv("INTERLUDE"));
    return fclose(file);
}
