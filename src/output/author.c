#include "output/author.h"

#include <pthread.h>

#include "sys/process.h"

enum { WORD_BITS = 64, SLAB_AUTHORS = 7 * WORD_BITS };

struct ql_author_slab {
    struct ql_author_slab *next;
    atomic_uint count;
    _Atomic uint64_t listed[SLAB_AUTHORS * QL_WRITER_COUNT / WORD_BITS]; /* a bit for each writer's `slab_index` */
    struct ql_author *authors[SLAB_AUTHORS];
};

static pthread_key_t thread_end_key;
static bool has_key;

void ql_authors_begin(void (*on_thread_end)(void *))
{
    /* Made this early, the key is among the first 32, for which pthread_setspecific never allocates. */
    has_key = pthread_key_create(&thread_end_key, on_thread_end) == 0;
}

static void clear_writer(struct ql_writer *writer)
{
    if (!writer->class)
        return;
    ql_filter_reset(&writer->filter);
    writer->recorder = (struct ql_recorder){0};
    ql_queue_clear(&writer->queue);
    writer->state = QL_HOLDS_NOTHING;
    writer->class = writer->fast.class = 0;
    writer->deferred_error = 0;
    writer->sender = NULL;
    writer->has_blame_label = false;
    writer->is_watched = false;
    writer->has_guessed_tail = false;
    ql_appender_forget_files(&writer->appender);
}

static void assign_to_caller(struct ql_author *author)
{
    author->users = 1;
    author->tid = ql_tid();
    author->stdio_call = 0;
    author->stdio_flush = 0;
    author->races_until_ms = 0;
    author->request_debt_until_ms = 0;
    author->takes_turns = false;
    author->has_ended = false;
    author->has_buffered_text = false;
    author->is_in_buffer = false;
    for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++)
        author->last_writers[stream] = NULL;
    if (atomic_exchange(&author->has_limits, false))
        memset(author->limits, 0, sizeof author->limits);
}

/* Call inside ql_exclusive_enter. */
static bool add_to_slab(struct ql_author *author)
{
    struct ql_author_slab *slab = ql_state.slabs;
    if (!slab || slab->count == SLAB_AUTHORS) {
        if (!(slab = ql_map(sizeof *slab)))
            return false;
        slab->next = ql_state.slabs;
        ql_state.slabs = slab;
    }
    author->slab = slab;
    author->buffer_claim = (struct ql_claim){.source = author, .printer = author};
    for (unsigned i = 0; i < QL_WRITER_COUNT; i++) {
        struct ql_writer *writer = &author->writers[i];
        writer->author = author;
        writer->slab_index = slab->count * QL_WRITER_COUNT + i;
        writer->is_listed = false;
        writer->appender.context = &writer->context;
        writer->appender.filter = &writer->filter;
        writer->context.scratch = &writer->scratch;
    }
    slab->authors[slab->count] = author;
    slab->count++;
    return true;
}

/* Only one thread at a time pops from the free list, so the list has no ABA problem. */
static struct ql_author *reuse_or_map(void)
{
    ql_exclusive_enter();
    struct ql_author *author = ql_state.free_authors;
    while (author && !atomic_compare_exchange_weak(&ql_state.free_authors, &author, author->next_free))
        continue;
    if (!author && (author = ql_map(sizeof *author)) && !add_to_slab(author)) {
        ql_unmap(author, sizeof *author);
        author = NULL;
    }
    ql_exclusive_leave();
    return author;
}

struct ql_author *ql_author_new(void)
{
    struct ql_author *author = reuse_or_map();
    if (!author)
        return NULL;
    assign_to_caller(author);
    author->given_name[0] = '\0';
    for (struct ql_writer *writer = author->writers; writer < author->writers + QL_WRITER_COUNT; writer++) {
        bool is_locked = ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER);
        clear_writer(writer);
        ql_claim_drop(&writer->claim);
        writer->claim.printer = author;
        writer->context.tid = author->tid;
        writer->context.stream = writer == &author->writers[QL_STDERR] ? QL_STDERR : QL_STDOUT;
        if (is_locked)
            ql_lock_release(&writer->lock);
    }
    return author;
}

void ql_author_free(struct ql_author *author)
{
    author->next_free = ql_state.free_authors;
    while (!atomic_compare_exchange_weak(&ql_state.free_authors, &author->next_free, author))
        continue;
}

/* A signal handler that was not installed through libc is detected only by the writer's lock being ours already. */
struct ql_author *ql_own_author_slow(enum ql_stream stream)
{
    for (unsigned depth = ql_thread.handler_depth; depth < QL_MAX_NESTING; depth++) {
        if (!ql_thread.authors[depth]) {
            ql_thread.authors[depth] = ql_author_new();
            if (has_key)
                pthread_setspecific(thread_end_key, &ql_thread);
        }
        struct ql_author *author = ql_thread.authors[depth];
        if (author && !ql_lock_is_ours(&author->writers[stream].lock))
            return author;
    }
    return NULL;
}

/* The other threads' authors are left untouched, so their pages stay shared with the parent. */
void ql_authors_after_fork(bool config_was_abandoned)
{
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++) {
        struct ql_author *author = ql_thread.authors[depth];
        if (!author || !add_to_slab(author)) {
            ql_thread.authors[depth] = NULL;
            continue;
        }
        assign_to_caller(author);
        for (struct ql_writer *writer = author->writers; writer < author->writers + QL_WRITER_COUNT; writer++) {
            writer->claim = (struct ql_claim){.printer = author};
            writer->context.tid = author->tid;
            writer->shard = 0;
            /* The lock is ours if a signal handler forked in the middle of a write. That write will continue. */
            if (ql_lock_is_ours(&writer->lock)) {
                ql_writer_list(writer);
                continue;
            }
            ql_lock_break(&writer->lock);
            clear_writer(writer);
            writer->config = config_was_abandoned ? NULL : writer->config;
        }
    }
}

static void set_listed(struct ql_writer *writer, bool is_listed)
{
    if (writer->is_listed == is_listed)
        return;
    _Atomic uint64_t *word = &writer->author->slab->listed[writer->slab_index / WORD_BITS];
    uint64_t bit = 1UL << writer->slab_index % WORD_BITS;
    if (is_listed)
        *word |= bit;
    writer->is_listed = is_listed;
    if (!is_listed)
        *word &= ~bit;
}

void ql_writer_list(struct ql_writer *writer)
{
    set_listed(writer, true);
}

void ql_writer_unlist_if_idle(struct ql_writer *writer)
{
    const struct ql_filter *filter = &writer->filter;
    bool may_have_prompt = filter->unseen_prompt_length || (filter->preparer.is_used && ql_has_bars(&writer->context));
    if (!writer->state && !writer->is_watched && !writer->deferred_error && !ql_writer_frame_due_ms(writer) &&
        !(may_have_prompt && writer->author->users))
        set_listed(writer, false);
}

struct ql_writer *ql_next_writer(const struct ql_writer *previous, bool is_listed)
{
    unsigned index = previous ? previous->slab_index + 1 : 0;
    for (struct ql_author_slab *slab = previous ? previous->author->slab : ql_state.slabs; slab; slab = slab->next) {
        for (unsigned end = slab->count * QL_WRITER_COUNT; index < end; index = (index | (WORD_BITS - 1)) + 1) {
            uint64_t bits = is_listed ? slab->listed[index / WORD_BITS] >> index % WORD_BITS : 1;
            if (!bits)
                continue;
            index += (unsigned)__builtin_ctzl(bits);
            if (index < end)
                return &slab->authors[index / QL_WRITER_COUNT]->writers[index % QL_WRITER_COUNT];
        }
        index = 0;
    }
    return NULL;
}

void ql_name_thread(const char *name)
{
    struct ql_author *author = ql_own_author(QL_STDOUT);
    if (!author)
        return;
    struct ql_text text = QL_TEXT(author->given_name);
    ql_text_add(&text, ql_utf8_first(ql_span_of(name), sizeof author->given_name - 1));
}
