/* Flushes the held text that must reach a log before new text does, so that holding text never changes the order. */
#ifndef QL_OUTPUT_TURN_H
#define QL_OUTPUT_TURN_H

#include "output/race.h"

struct ql_turn {
    struct ql_contention contention; /* first, so that `end_turn` can cast it to the turn */
    struct ql_writer *writer;        /* for the new text; NULL before a child starts */
    bool may_be_data;                /* if so, a line that threads write by turns is not judged */
    bool continues_line;             /* set if the new text continues such a line */
};

/* `file` is the FILE that the text comes through, or NULL. */
static inline struct ql_turn ql_turn_for(struct ql_author *author, struct ql_writer *writer, const FILE *file, int fd,
                                         ql_fd_class class)
{
    return (struct ql_turn){{author, fd, class, ql_fd_destination(class), file, .source = ql_source_of(writer, file)},
                            .writer = writer};
}

/* Whether another of the author's writers holds text for this log, with or without a claim. */
bool ql_author_holds_text(const struct ql_author *author, const struct ql_writer *except, uint32_t log);

/* False for most writes: ql_take_turn has nothing to do, and no other writer holds a guessed tail. */
__attribute__((always_inline)) static inline bool ql_may_need_turn(const struct ql_author *author,
                                                                   const struct ql_writer *writer, ql_fd_class class)
{
    const struct ql_writer *holder = QL_PEEK(ql_state.guessed_tails[ql_fd_stream(class)]);
    unsigned states = QL_PEEK(author->writers[QL_STDOUT].state) + QL_PEEK(author->writers[QL_STDERR].state) +
                      QL_PEEK(author->writers[QL_BUFFERED_WRITER].state);
    bool only_writer_holds = !states || (states == QL_PEEK(writer->state) && QL_LIKELY(writer->author == author));
    return (QL_UNLIKELY(holder) && holder != writer && QL_PEEK(holder->state)) ||
           (QL_UNLIKELY(!only_writer_holds) && ql_author_holds_text(author, writer, ql_fd_destination(class))) ||
           ql_log_is_claimed(ql_fd_destination(class), &writer->claim);
}

/* Flushes the caller's other partial lines on the log, and those of writers that take turns. Hold no writer's lock. */
void ql_take_turn(struct ql_turn *turn);
/* ql_take_turn before a stdio call, which may write nothing. Meanwhile contenders see that the writer prints. */
void ql_take_turn_to_print(struct ql_turn *turn);
/* ql_take_turn for a child, which will print to stdout and stderr and may not have the library. */
void ql_take_turn_for_child(void);
/* Flushes stdout's partial lines, which must not land after the start of data. Hold no writer's lock. */
void ql_flush_before_data(const struct ql_writer *except);

#endif
