#include "runtime/batch.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "runtime/thread.h"
#include "sys/files.h"
#include "sys/os.h"

enum { FINISH_WAIT_MS = 100 };

static struct ql_lock lock;
QL_BULKY static struct ql_backlog batch;
static atomic_bool has_text;
static atomic_bool is_eager;
static atomic_uint flush_count;

void ql_batch_set_eager(bool eager)
{
    is_eager = eager;
}

unsigned ql_batch_flush_count(void)
{
    return atomic_load_explicit(&flush_count, memory_order_relaxed);
}

static void unlock(void)
{
    atomic_store_explicit(&has_text, batch.length > 0, memory_order_relaxed);
    ql_lock_release(&lock);
}

static ssize_t take_locked(const struct ql_way_out *way, ql_span bytes, bool must_leave)
{
    if (batch.length && batch.length + bytes.length > QL_PIPE_CHUNK_BYTES) {
        int error = ql_backlog_send(&batch, way, QL_SPAN("")).error;
        if (error)
            return -error;
    }
    if (bytes.length <= QL_PIPE_CHUNK_BYTES && !must_leave) {
        ql_backlog_add(&batch, bytes);
        return (ssize_t)bytes.length;
    }
    struct ql_sent sent = ql_backlog_send(&batch, way, bytes);
    return sent.of_more || !sent.error ? (ssize_t)sent.of_more : -sent.error;
}

ssize_t ql_batch_take(ql_span first, ql_span second, enum ql_occasion occasion)
{
    struct ql_way_out way = {STDOUT_FILENO, occasion, NULL};
    if (occasion == QL_OWN_FLUSH && !ql_poll_one(STDOUT_FILENO, POLLOUT, FINISH_WAIT_MS))
        return -EAGAIN;
    /* A signal handler that interrupted the batch's own write goes past it. */
    if (!ql_lock_take(&lock, occasion == QL_OWN_FLUSH ? FINISH_WAIT_MS : QL_WAIT_FOR_EVER))
        return ql_way_out_write(&way, first, second);
    bool must_leave = atomic_load_explicit(&is_eager, memory_order_relaxed);
    ssize_t taken = take_locked(&way, first, must_leave && !second.length);
    if (second.length && taken == (ssize_t)first.length) {
        ssize_t more = take_locked(&way, second, must_leave);
        taken = more < 0 && !taken ? more : taken + (more > 0 ? more : 0);
    }
    unlock();
    return taken;
}

int ql_batch_flush(void)
{
    atomic_store_explicit(&flush_count, ql_batch_flush_count() + 1, memory_order_relaxed);
    if (!atomic_load_explicit(&has_text, memory_order_relaxed) || !ql_lock_take(&lock, QL_WAIT_FOR_EVER))
        return 0;
    struct ql_sent sent = {.bytes = 1};
    while (batch.length && sent.bytes)
        sent = ql_backlog_send(&batch, &(struct ql_way_out){STDOUT_FILENO, QL_HOSTS_CALL, NULL}, QL_SPAN(""));
    unlock();
    return sent.error;
}

int ql_batch_finish(void)
{
    if (!has_text || !ql_lock_take(&lock, FINISH_WAIT_MS))
        return 0;
    struct ql_sent sent = {.bytes = 1};
    while (batch.length && sent.bytes && ql_poll_one(STDOUT_FILENO, POLLOUT, FINISH_WAIT_MS))
        sent = ql_backlog_send(&batch, &(struct ql_way_out){STDOUT_FILENO, QL_OWN_FLUSH, NULL}, QL_SPAN(""));
    unlock();
    return sent.error;
}

void ql_batch_recover(void)
{
    if (!ql_lock_is_ours(&lock))
        return;
    /* As with stdio's own buffer, what was in the interrupted write is tried again. */
    batch.is_being_written = false;
    has_text = batch.length > 0;
    ql_lock_break(&lock);
}

void ql_batch_after_fork(void)
{
    if (has_text || lock.owner) {
        ql_backlog_clear(&batch);
        ql_lock_break(&lock);
        has_text = false;
    }
}
