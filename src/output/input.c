#include "output/input.h"

#include <poll.h>

#include "output/author.h"
#include "output/flush.h"
#include "output/timer.h"
#include "sys/files.h"

/* Another thread may be about to finish its line, and a tail's other half may follow, so the timer handles those. */
static void show_prompt(struct ql_writer *writer)
{
    const struct ql_author *printer = writer->claim.printer;
    bool is_own = printer == ql_thread.authors[0] || printer == ql_thread.authors[1];
    if (!ql_lock_take(&writer->lock, is_own ? QL_WAIT_FOR_EVER : QL_NO_WAIT))
        return;
    bool is_tail = ql_is_tail(writer->state) || writer->state == QL_HOLDS_LARGE_PARTIAL;
    bool is_left_to_timer = is_tail || (!is_own && writer->state == QL_HOLDS_PARTIAL);
    if (is_tail && !writer->is_watched)
        writer->first_seen_ms = 0;
    if (is_tail)
        ql_state.may_have_prompt = true;
    if (!is_left_to_timer || !ql_timer_watch(writer))
        ql_flush_writer(writer, QL_FLUSH_AS_PROMPT);
    ql_writer_unlist_if_idle(writer);
    ql_lock_release(&writer->lock);
}

void ql_input_wait_begin(int fd)
{
    if (!ql_thread.waits_for_input)
        ql_state.input_waiters++;
    ql_thread.waits_for_input = true;
    if (!ql_state.may_have_prompt || ql_poll_one(fd, POLLIN, 0))
        return;
    int saved_errno = errno;
    ql_state.may_have_prompt = false;
    QL_EACH_LISTED_WRITER (writer)
        show_prompt(writer);
    ql_timer_wake();
    errno = saved_errno;
}

void ql_input_wait_end(void)
{
    if (ql_thread.waits_for_input)
        ql_state.input_waiters--;
    ql_thread.waits_for_input = false;
}
