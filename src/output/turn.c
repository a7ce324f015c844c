#include "output/turn.h"

#include <unistd.h>

#include "job/run.h"
#include "output/author.h"
#include "output/flush.h"

static void end_contenders_turn(struct ql_contention *contention, struct ql_claim *claim)
{
    struct ql_turn *turn = (struct ql_turn *)contention;
    struct ql_writer *writer = (struct ql_writer *)(void *)((char *)claim - offsetof(struct ql_writer, claim));
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    if (claim->slot && !ql_has_printed(contention, claim->slot)) {
        bool is_data = turn->may_be_data && !writer->file && writer->context.tid != contention->author->tid;
        ql_end_turn(writer, is_data ? QL_FLUSH_UNJUDGED : QL_FLUSH_IF_SEEN);
        turn->continues_line |= is_data;
    }
    ql_lock_release(&writer->lock);
}

/* A writer for another log is not even locked, as that log may be stuck. */
static bool is_for_same_log(const struct ql_turn *turn, const struct ql_writer *writer)
{
    return writer && writer != turn->writer && QL_PEEK(writer->log) == turn->contention.log;
}

static bool holds_text_for(const struct ql_writer *writer, uint32_t log)
{
    enum ql_writer_state state = QL_PEEK(writer->state);
    return ((state && !ql_is_tail(state)) || QL_PEEK(writer->claim.slot)) && QL_PEEK(writer->log) == log;
}

/* A guess may be wrong, so a guessed tail goes out before other text. Only Python's buffer lets stdio overtake it. */
static struct ql_writer *guessed_tail_before(const struct ql_turn *turn)
{
    struct ql_writer *holder = QL_PEEK(ql_state.guessed_tails[ql_fd_stream(turn->contention.class)]);
    bool is_python_buffer = ql_run.buffering == QL_BUFFERED && turn->contention.file;
    return is_for_same_log(turn, holder) && QL_PEEK(holder->has_guessed_tail) && !is_python_buffer ? holder : NULL;
}

__attribute__((noinline)) bool ql_author_holds_text(const struct ql_author *author, const struct ql_writer *except,
                                                    uint32_t log)
{
    for (const struct ql_writer *own = author->writers; own < author->writers + QL_WRITER_COUNT; own++)
        if (own != except && holds_text_for(own, log))
            return true;
    return false;
}

static void end_line(const struct ql_turn *turn, struct ql_writer *writer, bool is_tail)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    bool is_target = is_tail ? writer->has_guessed_tail
                             : !ql_is_tail(writer->state) && writer->context.tid == turn->contention.author->tid;
    if (is_target && is_for_same_log(turn, writer))
        ql_end_turn(writer, QL_FLUSH_IF_SEEN);
    ql_lock_release(&writer->lock);
}

void ql_take_turn(struct ql_turn *turn)
{
    struct ql_writer *own = turn->contention.author->writers;
    struct ql_writer *tail = guessed_tail_before(turn);
    if (tail)
        end_line(turn, tail, true);
    for (size_t i = 0; i < QL_WRITER_COUNT && !turn->contention.skips_own_claims; i++)
        if (&own[i] != turn->writer && holds_text_for(&own[i], turn->contention.log))
            end_line(turn, &own[i], false);
    turn->contention.end_turn = end_contenders_turn;
    ql_resolve_claims(&turn->contention);
}

static void with_claim(struct ql_writer *writer, void (*change)(struct ql_writer *))
{
    if (!QL_PEEK(writer->claim.slot) || !ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    change(writer);
    ql_lock_release(&writer->lock);
}

void ql_take_turn_to_print(struct ql_turn *turn)
{
    with_claim(turn->writer, ql_writer_mark_printing);
    ql_take_turn(turn);
    with_claim(turn->writer, ql_writer_sync_claim);
}

void ql_take_turn_for_child(void)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && ql_next_writer(NULL, true); fd++) {
        ql_fd_class class = ql_fd_classify(fd);
        bool is_claimed = (class & QL_FD_LOG) && ql_log_is_claimed(ql_fd_destination(class), NULL);
        struct ql_author *author = is_claimed ? ql_own_author(ql_fd_stream(class)) : NULL;
        struct ql_turn turn = ql_turn_for(author, NULL, NULL, fd, class);
        if (author)
            ql_take_turn(&turn);
    }
}

void ql_flush_before_data(const struct ql_writer *except)
{
    QL_EACH_LISTED_WRITER (writer) {
        if (writer == except || !ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
            continue;
        if (writer->context.stream == QL_STDOUT)
            ql_flush_writer(writer, QL_FLUSH_UNJUDGED);
        ql_lock_release(&writer->lock);
    }
}
