/* ways WAY [threaded]: prints a wanted line, noise and another wanted line, in one of the ways of ways.h. */
#include <assert.h>
#include <err.h>
#include <error.h>
#include <fcntl.h>
#include <getopt.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <wchar.h>

#include "host.h"

// NOLINTBEGIN(bugprone-reserved-identifier): what _FORTIFY_SOURCE turns the calls into
int __printf_chk(int checks, const char *format, ...);
int __fprintf_chk(FILE *file, int checks, const char *format, ...);
int __vprintf_chk(int checks, const char *format, va_list list);
int __vfprintf_chk(FILE *file, int checks, const char *format, va_list list);
int __dprintf_chk(int fd, int checks, const char *format, ...);
// NOLINTEND(bugprone-reserved-identifier)

enum list_function { VPRINTF, VPRINTF_CHK, VFPRINTF, VFPRINTF_CHK, VDPRINTF };

__attribute__((format(printf, 2, 3))) static void by_list(enum list_function function, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    if (function == VPRINTF)
        CHECK(vprintf(format, list) > 0);
    else if (function == VPRINTF_CHK)
        CHECK(__vprintf_chk(1, format, list) > 0);
    else if (function == VFPRINTF_CHK)
        CHECK(__vfprintf_chk(stdout, 1, format, list) > 0);
    else
        CHECK((function == VFPRINTF ? vfprintf(stderr, format, list) : vdprintf(2, format, list)) > 0);
    va_end(list);
}

static void by_pwritev2(const struct iovec *fragments, size_t length)
{
    ssize_t (*call)(int, const struct iovec *, int, off_t, int) = newer_function("pwritev2");
    ssize_t written = call(1, fragments, 3, -1, 0);
    require(written >= 0 || (errno != ENOSYS && errno != ENOTSUP), "pwritev2");
    CHECK(written == (ssize_t)length);
}

static int file_with(const char *text)
{
    int fd = open("source", O_RDWR | O_CREAT | O_TRUNC, 0600);
    put(fd, text);
    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static void by_sendfile(const char *text, size_t length)
{
    int fd = file_with(text);
    off_t offset = 0;
    CHECK(sendfile(1, fd, &offset, 2) == 2 && offset == 2 && lseek(fd, 2, SEEK_CUR) == 2);
    CHECK(sendfile(1, fd, NULL, 1000) == (ssize_t)length - 2 && sendfile(1, fd, NULL, 1000) == 0);
}

static void by_splice(const char *text, size_t length)
{
    int ends[2];
    CHECK(!pipe(ends));
    put(ends[1], text);
    CHECK(splice(ends[0], NULL, 1, NULL, 1000, 0) == (ssize_t)length);
}

static void by_copy_file_range(const char *text, size_t length)
{
    ssize_t (*call)(int, off_t *, int, off_t *, size_t, unsigned) = newer_function("copy_file_range");
    int fd = file_with(text);
    CHECK(call(fd, NULL, 1, NULL, 1000, 0) == (ssize_t)length && call(fd, NULL, 1, NULL, 1000, 0) == 0);
}

static void by_stream(FILE *file, const char *text)
{
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void by_getopt(const char *word)
{
    optind = 0;
    CHECK(getopt(2, (char *[]){(char *)word, "-x", NULL}, "") == '?');
}

static void by_assert(const char *claim)
{
    int status;
    if (!fork())
        __assert_fail(claim, "file", 1, "function");
    CHECK(wait(&status) > 0 && WTERMSIG(status) == SIGABRT);
}

static void print(const char *way, const char *bare)
{
    char buffer[64];
    const char *text = buffer;
    size_t length = (size_t)snprintf(buffer, sizeof buffer, "%s\n", bare);
    struct iovec fragments[] = {{buffer, 2}, {buffer, 0}, {buffer + 2, length - 2}};
    errno = ENOENT;
#define WAY(name, statement)       \
    if (strcmp(way, #name) == 0) { \
        statement;                 \
        return;                    \
    }
#include "ways.h"
    broken(__FILE__, __LINE__, way);
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    CHECK(count > 1);
    setlocale(LC_ALL, "");
    if (count > 2)
        CHECK(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
    print(arguments[1], "wanted first");
    print(arguments[1], "noise");
    print(arguments[1], "wanted last");
    return 0;
}
