#include "output/backlog.h"

#include <limits.h>
#include <poll.h>

#include "shm/claims.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/kernel.h"

enum { LOCK_WAIT_MS = 100, STEP_MS = 100, GIVEN_UP_WAIT_MS = 1000, FIRST_SPARE_FD = 900 };
enum { WAIT_BEFORE_CHILD_US = 1000 * 1000, RETRY_STEP_US = 2000 };

struct ql_backlog {
    struct ql_lock lock;
    atomic_uint log;
    atomic_bool host_knows;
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

/* Its holder may be stuck in a write, which must not keep the process from dying. */
static int patience_ms(void)
{
    if (ql_state.hurries)
        return LOCK_WAIT_MS;
    return ql_state.has_ended && ql_state.was_told_to_end ? GIVEN_UP_WAIT_MS : QL_WAIT_FOR_EVER;
}

/* NULL unless it is in use, and could be locked. */
static struct ql_backlog *lock(size_t index, int timeout_ms)
{
    struct ql_backlog *backlog = is_in_use(index) ? ql_state.backlogs[index] : NULL;
    return backlog && ql_lock_take(&backlog->lock, timeout_ms) ? backlog : NULL;
}

static void unlock(size_t index)
{
    struct ql_backlog *backlog = ql_state.backlogs[index];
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
}

/*
 * A stream that blocks gets what a pipe takes all or none of. That is also all that it has sure room for, and a handler
 * that exits in such a write leaves no doubt about what went.
 */
static int send_as(struct ql_queue *queue, int fd, enum ql_sending sending, bool needs_room)
{
    size_t most = ql_blocks(fd) ? PIPE_BUF : SIZE_MAX;
    int error = 0;
    queue->fd = fd;
    queue->sending = sending;
    while (ql_queue_length(queue) && !error)
        error = needs_room && !ql_poll_one(fd, POLLOUT, 0) ? EAGAIN : ql_queue_send_some(queue, most);
    return error;
}

static int finish(struct ql_queue *queue, int fd, bool gives_up)
{
    int error = 0;
    for (int waited_ms = 0; ql_queue_length(queue);) {
        bool is_dying = ql_state.hurries > 0;
        bool has_room = ql_poll_one(fd, POLLOUT, STEP_MS);
        waited_ms = has_room ? 0 : waited_ms + STEP_MS;
        if (!ql_fd_leads_to(fd, queue->class) || (!has_room && is_dying) || (gives_up && waited_ms >= GIVEN_UP_WAIT_MS))
            ql_queue_clear(queue);
        error = has_room ? send_as(queue, fd, QL_QUIETLY, true) : EAGAIN;
    }
    return error;
}

/* Its log's if there is one, and else the first that is free. QL_MAX_BACKLOGS if there is neither. */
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

void ql_backlog_keep(struct ql_queue *queue, bool host_knows)
{
    uint32_t log = ql_fd_destination(queue->class);
    if (!ql_is_passing_error(queue->error))
        ql_queue_clear(queue);
    for (size_t index; ql_queue_length(queue) && (index = index_for(log)) < QL_MAX_BACKLOGS; unlock(index)) {
        struct ql_backlog *backlog = ql_state.backlogs[index];
        if (!backlog || !ql_lock_take(&backlog->lock, patience_ms()))
            break;
        if (!is_in_use(index)) {
            ql_queue_begin(&backlog->queue, queue->fd, queue->class, QL_QUIETLY);
            backlog->fd = queue->fd;
            backlog->log = log;
            backlog->was_waited_for = false;
        }
        /* Another thread may have taken the free one for another log. */
        if (backlog->log != log)
            continue;
        backlog->queue.error = EAGAIN;
        ql_queue_add(&backlog->queue, ql_queue_text(queue));
        backlog->host_knows = host_knows;
        ql_claim_hold(&backlog->claim, (struct ql_claim_terms){log, .kind = QL_CLAIMS_BACKLOG});
        ql_queue_clear(queue);
    }
    /* Text is left only without memory, with too many logs that refuse, or in a handler that interrupted this. */
    finish(queue, queue->fd, false);
}

int ql_backlog_send(int fd, ql_fd_class class, enum ql_sending sending)
{
    uint32_t log = ql_fd_destination(class);
    int error = 0;
    for (size_t i = 0; i < QL_MAX_BACKLOGS && !error; i++) {
        struct ql_backlog *backlog = is_in_use(i) && ql_state.backlogs[i]->log == log ? lock(i, patience_ms()) : NULL;
        if (!backlog)
            continue;
        if (backlog->log == log) {
            error = send_as(&backlog->queue, fd, sending, sending == QL_QUIETLY);
            backlog->host_knows = sending != QL_QUIETLY || backlog->host_knows;
        }
        unlock(i);
    }
    return error;
}

int ql_backlog_finish(int fd, bool is_at_end)
{
    int first_error = 0;
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        bool is_meant =
            is_in_use(i) && (fd == QL_ANY_FD || ql_fd_leads_to(fd, ql_state.backlogs[i]->log << QL_FD_FLAG_BITS));
        struct ql_backlog *backlog = is_meant ? lock(i, patience_ms()) : NULL;
        if (!backlog)
            continue;
        /* Alone, the signal would have made the write fail, and the host would not wait either. */
        bool gives_up = backlog->host_knows || (is_at_end && ql_state.was_told_to_end && ql_blocks(backlog->fd));
        int error = is_at_end || !gives_up ? finish(&backlog->queue, backlog->fd, gives_up) : 0;
        first_error = first_error ? first_error : error;
        unlock(i);
    }
    return first_error;
}

void ql_backlog_detach(int fd)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        struct ql_backlog *backlog = is_in_use(i) && ql_state.backlogs[i]->fd == fd ? lock(i, QL_WAIT_FOR_EVER) : NULL;
        if (!backlog)
            continue;
        bool may_go_on = backlog->fd == fd && !backlog->owns_fd && !ql_traits.holds_nothing && !ql_state.has_ended;
        int copy = may_go_on ? (int)QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, FIRST_SPARE_FD) : -1;
        if (copy >= 0) {
            /* Known as a log, the copy comes back here if the host closes its number too. */
            ql_fd_classify(copy);
            backlog->fd = copy;
            backlog->owns_fd = true;
        } else if (backlog->fd == fd) {
            finish(&backlog->queue, fd, backlog->host_knows);
        }
        unlock(i);
    }
}

bool ql_backlog_retry(void)
{
    bool has_sent = false;
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        struct ql_backlog *backlog = lock(i, QL_NO_WAIT);
        if (!backlog)
            continue;
        if (!ql_fd_leads_to(backlog->fd, backlog->queue.class)) {
            ql_queue_clear(&backlog->queue);
            backlog->owns_fd = false;
        }
        size_t length = ql_queue_length(&backlog->queue);
        send_as(&backlog->queue, backlog->fd, QL_QUIETLY, true);
        has_sent |= ql_queue_length(&backlog->queue) < length;
        unlock(i);
    }
    return has_sent;
}

void ql_backlog_wait_once(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        struct ql_backlog *backlog = is_in_use(i) ? ql_state.backlogs[i] : NULL;
        if (!backlog || backlog->host_knows || backlog->was_waited_for)
            continue;
        for (uint64_t start_us = ql_true_us(); is_in_use(i) && ql_true_us() - start_us < WAIT_BEFORE_CHILD_US;) {
            ql_sleep_us(RETRY_STEP_US);
            start_us = ql_backlog_retry() ? ql_true_us() : start_us;
        }
        backlog->was_waited_for = is_in_use(i);
    }
}

void ql_backlog_recover(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++)
        if (ql_state.backlogs[i] && ql_lock_is_ours(&ql_state.backlogs[i]->lock))
            ql_lock_break(&ql_state.backlogs[i]->lock);
}

void ql_backlog_after_fork(void)
{
    for (size_t i = 0; i < QL_MAX_BACKLOGS; i++) {
        const struct ql_backlog *backlog = ql_state.backlogs[i];
        if (backlog && backlog->owns_fd && ql_fd_leads_to(backlog->fd, backlog->queue.class))
            ql_close(backlog->fd);
    }
}
