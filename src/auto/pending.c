#include "auto/pending.h"

/* A signal handler may jump out at any point, so fences keep `memory` and `length` valid for ql_pending_recover. */

enum { FIRST_CAPACITY = 128 * 1024, MAX_CAPACITY = 4 * 1024 * 1024 };

static struct ql_pending_line *next(const struct ql_pending *pending, size_t *offset)
{
    if (*offset == pending->length)
        return NULL;
    struct ql_pending_line *line = (void *)(pending->memory + *offset);
    *offset += ql_pending_size(line->line.bytes.length);
    return line;
}

bool ql_pending_reserve(struct ql_pending *pending, const struct ql_platform *platform, size_t bytes)
{
    if (!pending->count)
        pending->length = pending->cursor = 0;
    if (bytes <= pending->capacity - pending->length)
        return true;
    size_t capacity = FIRST_CAPACITY;
    while (capacity < pending->length + bytes)
        capacity *= 2;
    char *memory = capacity <= MAX_CAPACITY ? platform->alloc_memory(capacity) : NULL;
    if (!memory)
        return false;
    struct ql_pending old = *pending;
    if (old.memory)
        memcpy(memory, old.memory, old.length);
    atomic_signal_fence(memory_order_seq_cst);
    pending->memory = memory;
    atomic_signal_fence(memory_order_seq_cst);
    pending->capacity = capacity;
    if (old.memory)
        platform->free_memory(old.memory, old.capacity);
    return true;
}

/* Appends the model and its text. If `copied_length` is one byte short of the line, a newline fills that byte. */
static struct ql_pending_line *add(struct ql_pending *pending, const struct ql_pending_line *model,
                                   size_t copied_length)
{
    ql_span bytes = model->line.bytes;
    QL_ASSERT(ql_pending_size(bytes.length) <= pending->capacity - pending->length);
    struct ql_pending_line *added = memcpy(pending->memory + pending->length, model, sizeof *model);
    memcpy(added->bytes, bytes.bytes, copied_length);
    if (copied_length < bytes.length)
        added->bytes[copied_length] = '\n';
    atomic_signal_fence(memory_order_seq_cst);
    pending->length += ql_pending_size(bytes.length);
    pending->count++;
    return added;
}

struct ql_pending_line *ql_pending_add(struct ql_pending *pending, const struct ql_line *line)
{
    struct ql_pending_line model = {*line, *line->preparation, .severity = line->reading->severity};
    return add(pending, &model, line->bytes.length);
}

void ql_pending_add_frame(struct ql_pending *pending, ql_span text, uint64_t taken_by)
{
    struct ql_pending_line model = {.line = {.bytes = {text.bytes, text.length + 1}, .has_controls = true},
                                    .preparation = {.is_frame = true, .taken_by = taken_by}};
    add(pending, &model, text.length);
}

struct ql_pending_line *ql_pending_take(struct ql_pending *pending)
{
    for (struct ql_pending_line *line; (line = next(pending, &pending->cursor));) {
        if (line->held_by || line->is_gone)
            continue;
        line->is_gone = true;
        line->line.bytes.bytes = line->bytes;
        pending->count--;
        return line;
    }
    return NULL;
}

struct ql_pending_line *ql_pending_release(struct ql_pending *pending, const void *holder, size_t *offset)
{
    for (size_t start = *offset; start < pending->length; start = *offset) {
        struct ql_pending_line *line = next(pending, offset);
        if (line->held_by == holder) {
            line->held_by = NULL;
            pending->cursor = ql_min(pending->cursor, start);
            return line;
        }
    }
    return NULL;
}

void ql_pending_recover(struct ql_pending *pending)
{
    size_t offset = pending->count = pending->cursor = 0;
    for (struct ql_pending_line *line; (line = next(pending, &offset));) {
        line->held_by = NULL;
        pending->count += !line->is_gone;
    }
}

void ql_pending_free(struct ql_pending *pending, const struct ql_platform *platform)
{
    if (pending->memory)
        platform->free_memory(pending->memory, pending->capacity);
    *pending = (struct ql_pending){0};
}
