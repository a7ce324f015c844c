/* The one way in: every hook only adapts its arguments and comes here. */
#ifndef QL_RUNTIME_FUNNEL_H
#define QL_RUNTIME_FUNNEL_H

#include <sys/types.h>
#include <sys/uio.h>

#include "run/streams.h"

enum ql_route {
    QL_DIRECT,         /* a system call, or unbuffered stdio; large blocks that end in mid-line are taken to be torn */
    QL_STDIO_FLUSH,    /* a FILE's buffer, emptied on purpose */
    QL_STDIO_OVERFLOW, /* a FILE's buffer that filled, or any other text known to go on */
    QL_STDIO_BATCHED,  /* one call's text for stdout, whose buffer the batch stands in for */
};

struct ql_write {
    int fd;
    const struct iovec *pieces;
    size_t piece_count;
    enum ql_route route;
    bool is_not_cancellable;
    bool has_many_authors; /* a buffer that several callers may have filled, so from= cannot tell */
};

/* The write is none of quietlog's business: make the real call. */
#define QL_PASS ((ssize_t)-2)

/* As writev: a count, or -1 and errno, which is otherwise left alone. Or QL_PASS. */
ssize_t ql_funnel(const struct ql_write *write);
/* The same, for a descriptor that the caller knows to be a log. */
ssize_t ql_funnel_to(ql_fd_class class, const struct ql_write *write);

/*
 * Writes `bytes` in place of the pieces of `how`, to a log or not, and goes on after short writes as stdio does.
 * Returns how much went out; if that is less, errno says why.
 */
size_t ql_funnel_all(const struct ql_write *how, ql_span bytes);

#endif
