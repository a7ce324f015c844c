/* A write as the host made it (ql_write), and its progress on the write path (ql_call). */
#ifndef QL_OUTPUT_CALL_H
#define QL_OUTPUT_CALL_H

#include <sys/uio.h>

#include "output/writer.h"

enum ql_route {
    QL_SYSTEM_CALL,      /* a direct write; by its size it may be a full buffer of the host's own */
    QL_UNBUFFERED_STDIO, /* the text of one stdio call */
    QL_BUFFERED_STDIO,   /* a FILE's buffer */
    QL_ANOTHER_PROCESS,  /* text that the quietlog command read from a file or pipe */
};

/* The author of one fragment of stdout's buffer. */
struct ql_share {
    struct ql_author *author;
    bool ends_turn; /* another author's turn follows, so the partial line is flushed here */
};

struct ql_write {
    int fd;
    const struct iovec *iov;
    size_t iov_count;
    enum ql_route route;
    const FILE *file;              /* NULL outside stdio; stdio needs short writes to be finished */
    const struct ql_share *shares; /* one for each iovec; NULL if all text has one source */
    enum ql_writer_state end;      /* the state for a partial line at the end; 0 to go by the size */
    const void *caller;            /* the return address of write(2); NULL for other calls */
    struct ql_writer *fast_writer; /* locked by ql_fast_write, or NULL */
    bool is_not_cancellable;
    bool has_unknown_origin; /* a buffer that several libraries may have filled, so from= cannot tell */
};

/* Offsets count through all fragments of the write. */
struct ql_call {
    const struct ql_write *write;
    ql_fd_class class;
    struct ql_author *author;     /* the caller's, or the one that torchrun's forwarding threads share */
    struct ql_writer *writer;     /* the source's; its queue takes the text that shows */
    struct ql_author *tail_owner; /* the author of `writer`, if the call holds a reference to it */
    uint64_t generation;          /* ql_output_generation at the start of the call */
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

/* Returns 0 for a write that the kernel would refuse. */
size_t ql_total_length(const struct ql_write *write);
/* The fragment that holds byte `offset`, cut to start at that byte or, with `ends_there`, to end with it. */
ql_span ql_fragment_at(const struct ql_write *write, size_t offset, bool ends_there);
size_t ql_find_in_write(const struct ql_write *write, char byte);
/* The start of the line that holds byte `offset`, or 0. */
size_t ql_line_start(const struct ql_write *write, size_t offset);

#endif
