#include "output/backlog.h"

#include <poll.h>

#include "output/nonblocking.h"
#include "process/private_fds.h"
#include "shm/claims.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/kernel.h"

enum { STEP_MS = 50, DYING_WAIT_MS = 100, SHORT_WAIT_MS = 1000 };
/* Long, because a socket shows its reader's progress only in steps of up to 100 KB. */
enum { TERMINATING_WAIT_MS = 3000 };

struct ql_backlog {
    struct ql_lock lock;
    unsigned long signal_mask; /* to restore at unlock */
    atomic_uint log;
    atomic_bool host_saw_refusal;
    atomic_bool was_waited_for;
    atomic_int fd;
    bool owns_fd;
    struct ql_claim claim;
    struct ql_queue queue;
};

static bool is_in_use(size_t index)
{
    return ql_state.backlogs_in_use >> index & 1;
}

static bool lock(struct ql_backlog *backlog, int timeout_ms)
{
    unsigned long mask = ql_mask_signals(SIG_BLOCK, ~QL_SIGNAL_BIT(SIGSYS));
    bool is_locked = ql_lock_take(&backlog->lock, ql_state.dying_threads ? DYING_WAIT_MS : timeout_ms);
    if (is_locked)
        backlog->signal_mask = mask;
    else
        ql_mask_signals(SIG_SETMASK, mask);
    return is_locked;
}

static void unlock(size_t index)
{
    struct ql_backlog *backlog = ql_state.backlogs[index];
    unsigned long mask = backlog->signal_mask;
    bool has_text = ql_queue_length(&backlog->queue);
    if (!has_text && backlog->owns_fd && !ql_has_private_descriptors) {
        ql_close(backlog->fd);
        ql_fd_closed(backlog->fd);
        backlog->owns_fd = false;
    }
    if (!has_text)
        ql_claim_drop(&backlog->claim);
    if (has_text || backlog->owns_fd)
        ql_state.backlogs_in_use |= 1U << index;
    else
        ql_state.backlogs_in_use &= ~(1U << index);
    ql_lock_release(&backlog->lock);
    ql_mask_signals(SIG_SETMASK, mask);
}

/*
 * Sends through `fd`, or the backlog's own descriptor for QL_ANY_FD. Returns EAGAIN while text is left; else 0, or the
 * error that dropped the text. Sets `progress_us` if any text was sent.
 */
static int try_to_send(size_t index, int fd, uint64_t *progress_us)
{
    struct ql_backlog *backlog = ql_state.backlogs[index];
    if (!lock(backlog, STEP_MS))
        return EAGAIN;
    if (fd == QL_ANY_FD && !ql_fd_leads_to(backlog->fd, backlog->queue.class)) {
        ql_queue_clear(&backlog->queue);
        backlog->owns_fd = false;
    }
    size_t length = ql_queue_length(&backlog->queue);
    backlog->queue.fd = fd == QL_ANY_FD ? backlog->fd : fd;
    /* Another thread may have emptied the backlog and reused it for another log. */
    int error = fd == QL_ANY_FD || ql_fd_leads_to(fd, backlog->queue.class) ? ql_send_nonblocking(&backlog->queue) : 0;
    if (ql_queue_length(&backlog->queue) < length)
        *progress_us = ql_kernel_clock_us();
    unlock(index);
    return error;
}

/* Whether to give up on a stalled reader. Without quietlog, a termination signal would have failed the write. */
static bool has_timed_out(size_t index, uint64_t since_us, bool is_short)
{
    uint64_t waited_ms = (ql_kernel_clock_us() - since_us) / 1000;
    bool is_ending = ql_state.got_stop_signal && (ql_state.is_exiting || ql_state.has_ended);
    if (ql_state.dying_threads)
        return waited_ms >= DYING_WAIT_MS;
    return is_short ? waited_ms >= SHORT_WAIT_MS
                    : is_ending && waited_ms >= TERMINATING_WAIT_MS && ql_is_blocking(ql_state.backlogs[index]->fd);
}

static int wait_until_sent(size_t index, bool is_short)
{
    int error;
    uint64_t progress_us = ql_kernel_clock_us();
    while ((error = try_to_send(index, QL_ANY_FD, &progress_us)) == EAGAIN &&
           !has_timed_out(index, progress_us, is_short))
        ql_poll_one(ql_state.backlogs[index]->fd, POLLOUT, STEP_MS);
    return error;
}

static int finish(size_t index)
{
    struct ql_backlog *backlog = ql_state.backlogs[index];
    int error = wait_until_sent(index, backlog->host_saw_refusal);
    if (error == EAGAIN && lock(backlog, STEP_MS)) {
        ql_queue_clear(&backlog->queue);
        unlock(index);
    }
    return error;
}

/* The index of the log's backlog, or else of the first free backlog, or else QL_MAX_BACKLOGS. */
static size_t index_for(uint32_t log)
{
    size_t index = QL_MAX_BACKLOGS;
    for (size_t i = QL_MAX_BACKLOGS; i--;) {
        if (is_in_use(i) && ql_state.backlogs[i]->log == log)
            return i;
        index = is_in_use(i) ? index : i;
    }
    struct ql_backlog *fresh = index == QL_MAX_BACKLOGS || ql_state.backlogs[index] ? NULL : ql_map(sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&ql_state.backlogs[index], &(struct ql_backlog *){NULL}, fresh))
        ql_unmap(fresh, sizeof *fresh);
    return index;
}

void ql_backlog_keep(struct ql_queue *queue, bool host_saw_refusal)
{
    uint32_t log = ql_fd_destination(queue->class);
    if (!ql_is_transient_error(queue->error))
        ql_queue_clear(queue);
    for (size_t index; ql_queue_length(queue) && (index = index_for(log)) < QL_MAX_BACKLOGS; unlock(index)) {
        struct ql_backlog *backlog = ql_state.backlogs[index];
        if (!backlog || !lock(backlog, QL_WAIT_FOR_EVER))
            break;
        if (!is_in_use(index)) {
            ql_queue_begin(&backlog->queue, queue->fd, queue->class, QL_SEND_NO_SIGNAL);
            backlog->fd = queue->fd;
            backlog->log = log;
            backlog->was_waited_for = false;
        }
        /* Another thread may have taken the free backlog for another log. */
        if (backlog->log != log)
            continue;
        backlog->queue.error = EAGAIN;
        ql_queue_add(&backlog->queue, ql_queue_text(queue));
        backlog->host_saw_refusal = host_saw_refusal;
        ql_claim_hold(&backlog->claim, (struct ql_claim_params){log, .kind = QL_CLAIMS_BACKLOG});
        ql_queue_clear(queue);
    }
    /* Text is left only if memory ran out or all backlogs are in use. Then wait for the reader. */
    while (ql_queue_length(queue) && (ql_poll_one(queue->fd, POLLOUT, STEP_MS) || !ql_state.dying_threads))
        ql_send_nonblocking(queue);
    ql_queue_clear(queue);
}

/* Mimics the kernel: after some progress a signal causes a short count, which stdio retries, and else EINTR. */
static int send_ahead_of(size_t index, int fd, const struct ql_write *write)
{
    uint64_t began_us = ql_kernel_clock_us();
    uint64_t progress_us = 0;
    uint64_t progress_at_signal_us = 0;
    ql_thread.was_interrupted = false;
    while (try_to_send(index, fd, &progress_us) == EAGAIN) {
        if (!write || !ql_is_blocking(fd))
            return EAGAIN;
        if (atomic_exchange(&ql_thread.was_interrupted, false)) {
            if (!write->file || progress_us == progress_at_signal_us)
                return EINTR;
            progress_at_signal_us = progress_us;
        }
        if (ql_thread.once_unlocked ||
            (!ql_state.dying_threads && has_timed_out(index, progress_us ? progress_us : began_us, false)))
            return EINTR;
        if (!write->is_not_cancellable)
            pthread_testcancel();
        ql_poll_one(fd, POLLOUT, STEP_MS);
    }
    return 0;
}

int ql_backlog_send(int fd, ql_fd_class class, const struct ql_write *write)
{
    int error = 0;
    for (size_t i = 0; i < QL_MAX_BACKLOGS && !error; i++) {
        struct ql_backlog *backlog = is_in_use(i) ? ql_state.backlogs[i] : NULL;
        error = backlog && backlog->log == ql_fd_destination(class) ? send_ahead_of(i, fd, write) : 0;
        if (error && write)
            backlog->host_saw_refusal = true;
    }
    return error;
}

int ql_backlog_finish(int fd, bool is_at_end)
{
    int first_error = 0;
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        const struct ql_backlog *backlog = is_in_use(i) ? ql_state.backlogs[i] : NULL;
        bool is_target = backlog && (fd == QL_ANY_FD || ql_fd_leads_to(fd, backlog->log << QL_FD_FLAG_BITS));
        int error = is_target && (is_at_end || !backlog->host_saw_refusal) ? finish(i) : 0;
        first_error = first_error ? first_error : error;
    }
    return first_error;
}

void ql_backlog_detach(int fd)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        struct ql_backlog *backlog = is_in_use(i) ? ql_state.backlogs[i] : NULL;
        if (!backlog || backlog->fd != fd || !lock(backlog, QL_WAIT_FOR_EVER))
            continue;
        bool may_duplicate = backlog->fd == fd && !backlog->owns_fd && !ql_traits.holds_nothing && !ql_state.has_ended;
        int copy = may_duplicate ? (int)QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, QL_FIRST_SPARE_FD) : -1;
        if (copy >= 0) {
            /* Classified as a log, the duplicate is detached in turn if the host closes its number too. */
            ql_fd_classify(copy);
            backlog->fd = copy;
            backlog->owns_fd = true;
        }
        unlock(i);
        if (backlog->fd == fd)
            finish(i);
    }
}

void ql_backlog_retry(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++)
        if (is_in_use(i))
            try_to_send(i, QL_ANY_FD, &(uint64_t){0});
}

void ql_backlog_wait_once(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        struct ql_backlog *backlog = is_in_use(i) ? ql_state.backlogs[i] : NULL;
        if (backlog && !backlog->host_saw_refusal && !backlog->was_waited_for)
            backlog->was_waited_for = wait_until_sent(i, true) == EAGAIN;
    }
}

void ql_backlog_after_fork(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        const struct ql_backlog *backlog = ql_state.backlogs[i];
        if (backlog && backlog->owns_fd && ql_fd_leads_to(backlog->fd, backlog->queue.class))
            ql_close(backlog->fd);
    }
}
