/* Between calls these writers have no class, so the timer and the flushes skip them. */
#include "output/memory.h"

#include "base/text.h"
#include "folder/housekeeping.h"
#include "job/run.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/loop.h"
#include "process/notes.h"

/* Counts as a terminal, because the host draws progress bars in place. */
static ql_fd_class class_of(const struct ql_writer *writer)
{
    return QL_FD_LOG | (ql_fd_class)QL_LOG_IS_TERMINAL << QL_FD_LOG_SHIFT |
           (writer->context.stream == QL_STDERR ? QL_FD_STDERR : 0);
}

struct ql_writer *ql_memory_open(enum ql_stream stream)
{
    struct ql_author *author = ql_author_new();
    if (!author)
        return NULL;
    struct ql_writer *writer = &author->writers[stream];
    struct ql_text origin = QL_TEXT(writer->origin);
    ql_text_add(&origin, ql_run.program);
    ql_queue_begin(&writer->queue, -1, 0, QL_SEND_NEVER);
    return writer;
}

static void pass_locked(struct ql_writer *writer, struct ql_request *request)
{
    if (!ql_writer_refresh_config(writer)) {
        /* No rules are active, though there may have been some when the held text came. */
        ql_queue_add(&writer->queue, ql_held_line(&writer->filter.joiner).bytes);
        ql_filter_reset(&writer->filter);
        ql_queue_add(&writer->queue, request->input.rest);
        return;
    }
    ql_writer_bind(writer, -1, class_of(writer));
    if (request->input.rest.length && (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES))
        ql_writer_refresh_name(writer);
    ql_loop_run(writer, request, &writer->queue);
    writer->class = 0;
}

size_t ql_memory_write(struct ql_writer *writer, struct ql_request request)
{
    int saved_errno = errno;
    ql_housekeeping();
    size_t waiting = 0;
    if (ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER)) {
        pass_locked(writer, &request);
        waiting = ql_queue_text(&writer->queue).length;
        ql_lock_release(&writer->lock);
    }
    ql_notes_flush();
    errno = saved_errno;
    return waiting;
}

size_t ql_memory_read(struct ql_writer *writer, char *buffer, size_t capacity)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return 0;
    ql_span text = ql_span_first(ql_queue_text(&writer->queue), capacity);
    if (text.length)
        memcpy(buffer, text.bytes, text.length);
    ql_queue_remove(&writer->queue, text.length);
    ql_lock_release(&writer->lock);
    return text.length;
}

void ql_memory_close(struct ql_writer *writer)
{
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    ql_filter_reset(&writer->filter);
    /* The author's next user clears only the writers that have a class. */
    writer->class = class_of(writer);
    ql_lock_release(&writer->lock);
    ql_author_release(writer->author);
}
