/* What must reach a log before new text does, so that holding text changes no order that the host gave. */
#ifndef QL_OUTPUT_TURN_H
#define QL_OUTPUT_TURN_H

#include "output/race.h"

struct ql_turn {
    struct ql_contention contention; /* first, so that its function reaches the rest */
    struct ql_writer *writer;        /* that the new text is for; NULL before a child starts */
    bool may_be_data;                /* a line that threads write by turns is then not judged */
    bool continues_line;             /* set if it is such a line */
};

/* `file` is the one that the text comes through, or NULL. */
static inline struct ql_turn ql_turn_for(struct ql_author *author, struct ql_writer *writer, const FILE *file, int fd,
                                         ql_fd_class class)
{
    return (struct ql_turn){{author, fd, class, ql_fd_destination(class), file, .source = ql_source_of(writer, file)},
                            .writer = writer};
}

/* Whether another of the author's writers holds text for this log, be it with a claim or without. */
bool ql_author_holds_text(const struct ql_author *author, const struct ql_writer *except, uint32_t log);

/* False where ql_take_turn has nothing to do and no tail of the host's own waits, as for most writes. */
__attribute__((always_inline)) static inline bool ql_may_need_turn(const struct ql_author *author,
                                                                   const struct ql_writer *writer, ql_fd_class class)
{
    const struct ql_writer *holder = QL_PEEK(ql_state.guessed_tails[ql_fd_stream(class)]);
    unsigned states = QL_PEEK(author->writers[QL_STDOUT].state) + QL_PEEK(author->writers[QL_STDERR].state) +
                      QL_PEEK(author->writers[QL_BUFFERED_WRITER].state);
    bool only_writer_holds = !states || (states == QL_PEEK(writer->state) && QL_LIKELY(writer->author == author));
    return (__builtin_expect(holder != NULL, 0) && holder != writer && QL_PEEK(holder->state)) ||
           (__builtin_expect(!only_writer_holds, 0) &&
            ql_author_holds_text(author, writer, ql_fd_destination(class))) ||
           ql_log_is_claimed(ql_fd_destination(class), &writer->claim);
}

/* With no writer locked. Ends the caller's own unfinished lines on that log, and those of writers that take turns. */
void ql_take_turn(struct ql_turn *turn);
/* The same ahead of a print, which may write nothing. The writer's own rivals see meanwhile that it prints. */
void ql_take_turn_to_print(struct ql_turn *turn);
/* The same for a child, which will print to stdout and stderr, and may not have the library. */
void ql_take_turn_for_child(void);
/* With no writer locked. No unfinished line may land behind the start of data. */
void ql_flush_before_data(const struct ql_writer *except);

#endif
