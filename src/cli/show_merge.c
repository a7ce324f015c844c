#include "cli/show_merge.h"

#include <search.h>
#include <stdlib.h>

#include "cli/console.h"
#include "sys/files.h"

enum { ALL_BUFFERS_BYTES = 32 * 1024 * 1024, LEAST_BUFFER_BYTES = 1024, MOST_BUFFER_BYTES = 256 * 1024 };

struct ql_merge ql_merge_of(const char *folder)
{
    return (struct ql_merge){.folder = folder, .copies = ql_copies_new(folder)};
}

static void free_source(void *argument)
{
    struct ql_source *source = argument;
    free(source->buffer);
    free(source->path);
    free(source);
}

void ql_merge_release(struct ql_merge *merge)
{
    tdestroy(merge->by_path, free_source);
    free((void *)merge->sources);
    ql_copies_free(merge->copies);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct ql_source *)a)->path, ((const struct ql_source *)b)->path);
}

static void note_file(struct ql_merge *merge, char *path, uint64_t size)
{
    struct ql_source *const *known = tfind(&(struct ql_source){.path = path}, &merge->by_path, by_path);
    if (known) {
        /* Somebody emptied it. */
        if (size < (*known)->offset)
            (*known)->offset = 0;
        (*known)->size = size;
        return;
    }
    struct ql_source *source = ql_must_have(calloc(1, sizeof *source));
    source->path = ql_format("%s", path);
    source->name = ql_span_from(ql_span_of(source->path), strlen(merge->folder) + 1);
    source->size = size;
    ql_copies_meet(merge->copies, source);
    ql_must_have(tsearch(source, &merge->by_path, by_path));
    if (merge->count == merge->capacity) {
        merge->capacity = 2 * merge->capacity + 64;
        merge->sources = ql_must_have(realloc((void *)merge->sources, merge->capacity * sizeof(struct ql_source *)));
    }
    merge->sources[merge->count++] = source;
}

struct walk {
    struct ql_merge *merge;
    const char *directory;
};

static void find_files(struct ql_merge *merge, const char *directory);

static bool visit_entry(const char *name, void *context)
{
    const struct walk *walk = context;
    if (name[0] == '.' || (walk->directory == walk->merge->folder &&
                           ql_span_in_list(ql_span_of(name), QL_SPAN("run.json,stats.json,rules"), ',')))
        return true;
    struct stat status;
    char *path = ql_format("%s/%s", walk->directory, name);
    bool exists = ql_lstat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        find_files(walk->merge, path);
    else if (exists && S_ISREG(status.st_mode))
        note_file(walk->merge, path, (uint64_t)status.st_size);
    free(path);
    return true;
}

static void find_files(struct ql_merge *merge, const char *directory)
{
    int result = ql_each_entry(directory, visit_entry, &(struct walk){merge, directory});
    if (result < 0 && !merge->has_failed)
        ql_error("cannot read %s: %s", directory, ql_error_text(result));
    merge->has_failed |= result < 0;
}

/* Copies come last, so that a line is labelled by its own file. */
static int by_name(const void *left, const void *right)
{
    const struct ql_source *a = *(struct ql_source *const *)left;
    const struct ql_source *b = *(struct ql_source *const *)right;
    return a->copy_set != b->copy_set ? (int)a->copy_set - (int)b->copy_set : strverscmp(a->name.bytes, b->name.bytes);
}

/* The indices of the sources that have a record, the earliest first. */
struct heap {
    struct ql_source *const *sources;
    size_t *indices;
    size_t count;
};

static bool is_earlier(const struct heap *heap, size_t a, size_t b)
{
    int order = memcmp(heap->sources[heap->indices[a]]->time, heap->sources[heap->indices[b]]->time, QL_STAMP_BYTES);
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

void ql_merge_read(struct ql_merge *merge, bool is_final, bool (*take)(const struct ql_source *source, void *context),
                   void *context)
{
    size_t known_count = merge->count;
    find_files(merge, merge->folder);
    if (!merge->count)
        return;
    if (merge->count > known_count)
        qsort((void *)merge->sources, merge->count, sizeof(struct ql_source *), by_name);
    size_t buffer_bytes = ql_min(LEAST_BUFFER_BYTES + ALL_BUFFERS_BYTES / merge->count, MOST_BUFFER_BYTES);
    struct heap heap = {merge->sources, ql_must_have(calloc(merge->count, sizeof(size_t))), 0};
    for (size_t i = 0; i < merge->count; i++)
        if (ql_source_next(merge->sources[i], buffer_bytes, is_final))
            heap.indices[heap.count++] = i;
    for (size_t i = heap.count / 2; i-- > 0;)
        sift_down(&heap, i);

    while (heap.count) {
        struct ql_source *source = merge->sources[heap.indices[0]];
        if (!ql_copies_is_repeat(merge->copies, source) && !take(source, context))
            break;
        if (!ql_source_next(source, buffer_bytes, is_final))
            heap.indices[0] = heap.indices[--heap.count];
        sift_down(&heap, 0);
    }
    free(heap.indices);
    for (size_t i = 0; i < merge->count; i++)
        merge->has_failed |= merge->sources[i]->has_failed;
}
