/* A write as the host made it, and how far the write path has got with it. */
#ifndef QL_OUTPUT_CALL_H
#define QL_OUTPUT_CALL_H

#include <sys/uio.h>

#include "output/writer.h"

enum ql_route {
    QL_SYSTEM_CALL,      /* by its size it may be a buffer that filled */
    QL_UNBUFFERED_STDIO, /* one call's text */
    QL_BUFFERED_STDIO,   /* a FILE's buffer */
    QL_ANOTHER_PROCESS,  /* read from a file or pipe by the command, which is their only writer */
};

/* Whose a piece of stdout's buffer is. */
struct ql_share {
    struct ql_author *author;
    bool ends_turn; /* another author's turn follows, so the unfinished line goes out here */
};

struct ql_write {
    int fd;
    const struct iovec *iov;
    size_t iov_count;
    enum ql_route route;
    const FILE *file;              /* for stdio, which also wants short writes finished */
    const struct ql_share *shares; /* one for each piece; NULL where all are from one source */
    enum ql_writer_state end;      /* what an unfinished line at its end is; 0 for pieces, or to go by its size */
    const void *caller;            /* the return address of write(2); NULL for other calls */
    struct ql_writer *fast_writer; /* locked by ql_fast_write, or NULL */
    bool is_not_cancellable;
    bool has_unknown_origin; /* a buffer that several libraries may have filled, so from= cannot tell */
};

/* One write under way. Offsets count through all of its pieces. */
struct ql_call {
    const struct ql_write *write;
    ql_fd_class class;
    struct ql_author *author;     /* the caller, or the author that it shares with other threads */
    struct ql_writer *writer;     /* of the source; its queue takes what shows */
    struct ql_author *tail_owner; /* of that writer, if the call must release it */
    uint64_t generation;          /* ql_output_generation as it began */
    enum ql_writer_state end;
    size_t length;
    size_t data_from; /* the start of the line with the first NUL, or `length` */
    size_t taken;
    int error;
    bool starts_display;
};

static inline ql_span ql_fragment(const struct ql_write *write, size_t index)
{
    return (ql_span){write->iov[index].iov_base, write->iov[index].iov_len};
}

/* 0 for a write that the kernel would refuse. */
size_t ql_total_length(const struct ql_write *write);
/* The piece that holds byte `offset`, cut so that it starts there or, with `ends_there`, ends just behind it. */
ql_span ql_fragment_at(const struct ql_write *write, size_t offset, bool ends_there);
size_t ql_find_in_write(const struct ql_write *write, char byte);
/* The start of the line that holds byte `offset`, or 0. */
size_t ql_line_start(const struct ql_write *write, size_t offset);

#endif
