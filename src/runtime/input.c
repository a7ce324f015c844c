#include "runtime/input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/lifecycle.h"
#include "runtime/release.h"
#include "runtime/torn.h"
#include "sys/files.h"

atomic_bool ql_may_have_prompt;
static atomic_int waiting_threads;

bool ql_is_input(int fd)
{
    if (fd == STDIN_FILENO)
        return ql_is_active && !ql_is_vfork_child();
    return atomic_load_explicit(&ql_may_have_prompt, memory_order_relaxed) && ql_is_ready() &&
           (ql_fd_classify(fd) & QL_FD_TERMINAL);
}

bool ql_input_is_awaited(void)
{
    return waiting_threads > 0;
}

/* Another thread may be busy with its line, so what has a deadline there is left to the timer. */
static void show_prompt(struct ql_lane *lane, bool is_own)
{
    if (!ql_lock_take(&lane->lock, is_own ? QL_WAIT_FOR_EVER : QL_NO_WAIT))
        return;
    for (struct ql_channel *channel = lane->channels; channel < lane->channels + QL_STREAM_COUNT; channel++) {
        /* Reading flushes stdout only where it is line-buffered. */
        bool is_in_buffer = ql_channel_is_unflushed(channel) && !(channel->class & QL_FD_TERMINAL);
        if (channel->class && !is_in_buffer && (is_own || channel->deadline != QL_SOON))
            ql_release_channel(lane, channel, QL_RELEASE_AS_PROMPT);
    }
    ql_lock_release(&lane->lock);
}

static void show_prompts(void)
{
    QL_EACH_LANE (lane)
        if (lane->is_taken && lane != ql_torn_lane(QL_HOSTS_OWN_BUFFER) && lane != ql_torn_lane(QL_STDIO_BUFFER))
            show_prompt(lane, lane == ql_thread.lanes[0] || lane == ql_thread.lanes[1]);
    for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++) {
        for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++) {
            ql_torn_set_deadline(buffer, stream, QL_WHILE_INPUT_IS_AWAITED);
            if (ql_torn_tail_waits[buffer][stream])
                ql_may_have_prompt = true;
        }
    }
}

void ql_input_wait_begin(int fd)
{
    if (!ql_thread.waits_for_input)
        waiting_threads++;
    ql_thread.waits_for_input = true;
    if (!ql_may_have_prompt || !ql_is_ready() || ql_poll_one(fd, POLLIN, 0))
        return;
    int saved_errno = errno;
    ql_may_have_prompt = false;
    show_prompts();
    errno = saved_errno;
}

void ql_input_wait_end(void)
{
    if (ql_thread.waits_for_input)
        waiting_threads--;
    ql_thread.waits_for_input = false;
}

void ql_input_after_fork(void)
{
    waiting_threads = ql_thread.waits_for_input;
}
