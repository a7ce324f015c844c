#include "runtime/input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/lifecycle.h"
#include "runtime/release.h"
#include "runtime/timer.h"
#include "runtime/torn.h"
#include "sys/files.h"

static bool has_torn_tail(void)
{
    bool waits = false;
    for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++)
        waits |= ql_torn_tail_waits[buffer][QL_STDOUT] || ql_torn_tail_waits[buffer][QL_STDERR];
    return waits;
}

bool ql_may_have_prompt(void)
{
    return ql_thread.may_have_prompt || has_torn_tail();
}

bool ql_is_input(int fd)
{
    return ql_is_ready() && (fd == STDIN_FILENO || (ql_fd_classify(fd) & QL_FD_TERMINAL));
}

static void show_own_prompt(void)
{
    struct ql_lane *lane = ql_lane_enter();
    if (!lane)
        return;
    for (struct ql_channel *channel = lane->channels; channel < lane->channels + QL_STREAM_COUNT; channel++) {
        /* Reading flushes stdout only where it is line-buffered. */
        bool is_in_buffer = ql_channel_is_unflushed(channel) && !(channel->class & QL_FD_TERMINAL);
        if (channel->class && !is_in_buffer)
            ql_release_channel(lane, channel, QL_RELEASE_AS_PROMPT);
    }
    ql_thread.may_have_prompt = false;
    ql_lock_release(&lane->lock);
}

bool ql_input_wait_begin(int fd)
{
    if (ql_poll_one(fd, POLLIN, 0))
        return false;
    int saved_errno = errno;
    if (ql_thread.may_have_prompt)
        show_own_prompt();
    bool is_counted = has_torn_tail();
    if (is_counted) {
        ql_input_waits++;
        for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++)
            for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++)
                ql_torn_set_deadline(buffer, stream, QL_WHILE_INPUT_IS_AWAITED);
    }
    errno = saved_errno;
    return is_counted;
}

void ql_input_wait_end(void)
{
    ql_input_waits--;
}
