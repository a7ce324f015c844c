/* The public functions of include/quietlog.h. */
#include "preload/api.h"

#include <unistd.h>

#include "base/version.h"
#include "lifecycle/fork.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/memory.h"
#include "preload/hooks.h"
#include "quietlog.h"

const char ql_own_version[] = QL_VERSION;

QL_EXPORTED const char *quietlog_version(void)
{
    return ql_own_version;
}

QL_EXPORTED void quietlog_name_thread(const char *name)
{
    if (ql_is_ready())
        ql_name_thread(name);
}

QL_EXPORTED void quietlog_flush(void)
{
    int saved_errno = errno;
    if (ql_is_ready())
        ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_NOW);
    errno = saved_errno;
}

static bool is_stream(int fd)
{
    return fd == STDOUT_FILENO || fd == STDERR_FILENO;
}

QL_EXPORTED void quietlog_add_log(int fd)
{
    if (is_stream(fd) && ql_is_ready())
        ql_fd_mark_as_log(fd);
}

/* A struct quietlog_filter is a writer under a public name. */
QL_EXPORTED struct quietlog_filter *quietlog_filter_open(int stream)
{
    if (!is_stream(stream) || !ql_is_ready())
        return NULL;
    return (struct quietlog_filter *)ql_memory_open(stream == STDOUT_FILENO ? QL_STDOUT : QL_STDERR);
}

QL_EXPORTED size_t quietlog_filter_write(struct quietlog_filter *filter, const char *text, size_t length)
{
    return ql_memory_write((struct ql_writer *)filter, (struct ql_request){.input.rest = {text, length}});
}

QL_EXPORTED size_t quietlog_filter_flush(struct quietlog_filter *filter, int is_final)
{
    struct ql_request request = {.flush = is_final ? QL_FLUSH_NOW : QL_FLUSH_IF_SEEN};
    return ql_memory_write((struct ql_writer *)filter, request);
}

QL_EXPORTED size_t quietlog_filter_read(struct quietlog_filter *filter, char *buffer, size_t capacity)
{
    return ql_memory_read((struct ql_writer *)filter, buffer, capacity);
}

QL_EXPORTED void quietlog_filter_close(struct quietlog_filter *filter)
{
    if (filter)
        ql_memory_close((struct ql_writer *)filter);
}
