#include "cli/show/merge.h"

#include <stdlib.h>

#include "cli/common/console.h"

enum { ALL_BUFFERS_BYTES = 32 * 1024 * 1024, MIN_BUFFER_BYTES = 1024, MAX_BUFFER_BYTES = 256 * 1024 };
enum { MAX_ROUNDS = 10 };

struct ql_merge ql_merge_of(const char *folder, bool only_hidden)
{
    return (struct ql_merge){{folder, .only_hidden = only_hidden}, ql_copies_new(folder)};
}

/* Copies come last, so that a line is labelled by its own file. */
static int by_name(const void *left, const void *right)
{
    const struct ql_log_cursor *a = *(struct ql_log_cursor *const *)left;
    const struct ql_log_cursor *b = *(struct ql_log_cursor *const *)right;
    return a->copy_set != b->copy_set ? (int)a->copy_set - (int)b->copy_set : strverscmp(a->name.bytes, b->name.bytes);
}

/* A min-heap of the cursors that have an entry, ordered by time. */
struct heap {
    struct ql_log_cursor *const *cursors;
    size_t *indices;
    size_t count;
};

static bool is_earlier(const struct heap *heap, size_t a, size_t b)
{
    int order =
        memcmp(heap->cursors[heap->indices[a]]->time, heap->cursors[heap->indices[b]]->time, QL_ENTRY_TIME_BYTES);
    return order ? order < 0 : heap->indices[a] < heap->indices[b];
}

static void sift_down(const struct heap *heap, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && is_earlier(heap, child + 1, child);
        if (!is_earlier(heap, child, place))
            return;
        size_t index = heap->indices[place];
        heap->indices[place] = heap->indices[child];
        heap->indices[child] = index;
    }
}

/* Returns true if a file was renamed or removed during the round, so that another round is needed. */
static bool read_round(struct ql_merge *merge, bool is_final, ql_entry_visitor *visit, void *context)
{
    struct ql_logs *logs = &merge->logs;
    size_t known_count = logs->count;
    ql_logs_scan(logs);
    if (!logs->count)
        return false;
    for (size_t i = known_count; i < logs->count; i++)
        ql_copies_add_log(merge->copies, logs->cursors[i]);
    if (logs->count > known_count)
        qsort((void *)logs->cursors, logs->count, sizeof(struct ql_log_cursor *), by_name);
    size_t buffer_bytes = ql_min(MIN_BUFFER_BYTES + ALL_BUFFERS_BYTES / logs->count, MAX_BUFFER_BYTES);
    struct heap heap = {logs->cursors, ql_check_alloc(calloc(logs->count, sizeof(size_t))), 0};
    for (size_t i = 0; i < logs->count; i++)
        if (ql_log_cursor_next(logs->cursors[i], buffer_bytes, is_final))
            heap.indices[heap.count++] = i;
    for (size_t i = heap.count / 2; i-- > 0;)
        sift_down(&heap, i);

    while (heap.count) {
        struct ql_log_cursor *cursor = logs->cursors[heap.indices[0]];
        bool may_be_copy = !cursor->entry.is_hidden && !cursor->entry.is_gap;
        if (!(may_be_copy && ql_copies_is_repeat(merge->copies, cursor)) && !visit(cursor, context))
            break;
        if (!ql_log_cursor_next(cursor, buffer_bytes, is_final))
            heap.indices[0] = heap.indices[--heap.count];
        sift_down(&heap, 0);
    }
    free(heap.indices);
    bool is_outdated = false;
    for (size_t i = 0; i < logs->count; i++) {
        logs->has_failed |= logs->cursors[i]->has_failed;
        is_outdated |= logs->cursors[i]->is_outdated;
    }
    return is_outdated && !heap.count;
}

void ql_merge_read(struct ql_merge *merge, bool is_final, ql_entry_visitor *visit, void *context)
{
    for (int round = 0; round < MAX_ROUNDS && read_round(merge, is_final, visit, context); round++)
        continue;
}
