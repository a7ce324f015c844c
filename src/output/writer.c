#include "output/writer.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "job/run.h"
#include "output/auto.h"
#include "output/unnumbered.h"
#include "shm/facts.h"
#include "sys/clock.h"
#include "sys/process.h"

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
    ql_queue_clear(&writer->queue);
    writer->state = QL_HOLDS_NOTHING;
    writer->class = 0;
    writer->late_error = 0;
    writer->is_blamed = writer->has_piece_in_tail = false;
    writer->is_watched = false;
    writer->calls = 0;
    writer->flusher.writer = NULL;
    memset(writer->files, 0, sizeof writer->files);
}

static void clear_limits(struct ql_author *author)
{
    if (atomic_exchange(&author->has_limits, false))
        memset(author->limits, 0, sizeof author->limits);
}

static struct ql_author *reuse_author(void)
{
    for (struct ql_author *author = ql_state.authors; author; author = author->next) {
        int unused = 0;
        if (QL_PEEK(author->users) || !atomic_compare_exchange_strong(&author->users, &unused, 1))
            continue;
        for (struct ql_writer *writer = author->writers; writer < author->writers + QL_STREAM_COUNT; writer++) {
            bool is_locked = ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER);
            clear_writer(writer);
            writer->tid = ql_tid();
            if (is_locked)
                ql_lock_release(&writer->lock);
        }
        clear_limits(author);
        author->has_ended = false;
        author->given_name[0] = '\0';
        return author;
    }
    return NULL;
}

static void enlist(struct ql_author *author)
{
    author->next = ql_state.authors;
    while (!atomic_compare_exchange_weak(&ql_state.authors, &author->next, author))
        continue;
}

struct ql_author *ql_author_new(void)
{
    struct ql_author *author = reuse_author();
    if (author || !(author = ql_map(sizeof *author)))
        return author;
    author->users = 1;
    for (struct ql_writer *writer = author->writers; writer < author->writers + QL_STREAM_COUNT; writer++) {
        writer->author = author;
        writer->tid = ql_tid();
        writer->context.scratch = &writer->scratch;
        writer->context.stream = (enum ql_stream)(writer - author->writers);
    }
    enlist(author);
    return author;
}

/* A handler that was not installed through libc shows only by the lock that it finds taken. */
struct ql_author *ql_own_author_slowly(enum ql_stream stream)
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
        if (!author)
            continue;
        for (struct ql_writer *writer = author->writers; writer < author->writers + QL_STREAM_COUNT; writer++) {
            /* It is ours where a handler forked in the middle of a write, which will go on. */
            if (!ql_lock_is_ours(&writer->lock)) {
                ql_lock_break(&writer->lock);
                clear_writer(writer);
                writer->config = config_was_abandoned ? NULL : writer->config;
            }
            writer->tid = ql_tid();
            writer->shard = writer->facts_seen = 0;
            author->tails[writer->context.stream] = NULL;
        }
        clear_limits(author);
        author->users = 1;
        author->is_in_buffer = false;
        enlist(author);
    }
}

static void carry_over(void *filter, const struct ql_engine *engine)
{
    ql_filter_carry_over(filter, engine);
}

__attribute__((noinline)) static void take_up_current_config(struct ql_writer *writer)
{
    /* As one step: a signal handler that jumped out between them would leave the writer half changed. */
    ql_exclusive_enter();
    ql_config_swap(&writer->config, carry_over, &writer->filter);
    writer->facts_seen = 0;
    writer->context.engine = writer->config ? writer->config->engine : NULL;
    memset(writer->files, 0, sizeof writer->files);
    ql_exclusive_leave();
}

bool ql_writer_update(struct ql_writer *writer)
{
    if (writer->config != QL_PEEK(ql_current_config))
        take_up_current_config(writer);
    return writer->config;
}

__attribute__((noinline)) static void look_for_launcher_fact(unsigned fact_count)
{
    if (ql_fact_is_known(QL_PID_OF_TORCHRUN, (uint64_t)ql_run.pid))
        ql_state.launcher_fact = QL_PID_OF_TORCHRUN;
    else if (ql_fact_is_known(QL_PID_OF_LAUNCHER, (uint64_t)ql_run.pid))
        ql_state.launcher_fact = QL_PID_OF_LAUNCHER;
    ql_state.facts_seen = fact_count;
}

/* Whether what this writer prints was printed first by another process of the run. */
static bool passes_on(const struct ql_writer *writer)
{
    unsigned fact_count = ql_fact_count();
    if (fact_count != QL_PEEK(ql_state.facts_seen))
        look_for_launcher_fact(fact_count);
    int fact = QL_PEEK(ql_state.launcher_fact);
    /* torchrun logs to stderr from its main thread, and repeats its ranks from other threads. */
    if (fact == QL_PID_OF_TORCHRUN)
        return writer->tid != ql_run.pid || writer->context.stream == QL_STDOUT;
    return fact || ql_run.only_passes_on;
}

void ql_writer_aim(struct ql_writer *writer, int fd, ql_fd_class class)
{
    QL_ASSERT(ql_lock_is_ours(&writer->lock) && ql_fd_stream(class) == writer->context.stream);
    writer->fd = fd;
    writer->class = class;
    writer->knows_origin = true;
    writer->facts_seen = ql_fact_count() + 1;
    writer->context.spared_by_wildcards = class & QL_FD_SUBSTITUTION;
    writer->context.passes_on = passes_on(writer);
    if (!QL_PEEK(ql_state.has_printed) && !writer->context.passes_on && !ql_traits.is_relay &&
        !atomic_exchange(&ql_state.has_printed, true))
        ql_note_unnumbered(&writer->config->rules->set);
    writer->context.writes_whole_messages = writer->context.stream == QL_STDERR && !writer->context.passes_on &&
                                            !ql_traits.is_relay && !ql_traits.reads_saved_log;
    if (writer->context.engine->needs_time)
        writer->context.now_ms = ql_steady_ms();
    if (writer->context.engine->prepares_lines || writer->filter.preparer.is_used)
        ql_auto_aim(&writer->context, fd, class);
}

void ql_writer_aim_again(struct ql_writer *writer)
{
    if (writer->facts_seen != ql_fact_count() + 1)
        ql_writer_aim(writer, writer->fd, writer->class);
    else if (writer->context.engine->needs_time)
        writer->context.now_ms = ql_steady_ms();
}

void ql_writer_set_name(struct ql_writer *writer, const char name[QL_THREAD_NAME_BYTES])
{
    if (strcmp(name, writer->name) != 0) {
        memcpy(writer->name, name, sizeof writer->name);
        memset(writer->files, 0, sizeof writer->files);
    }
    writer->context.thread_name = ql_span_of(writer->name);
}

void ql_writer_learn_name(struct ql_writer *writer)
{
    char name[QL_THREAD_NAME_BYTES] = "";
    const struct ql_author *own = ql_thread.authors[0];
    if (own && own->given_name[0])
        memcpy(name, own->given_name, sizeof name - 1);
    else
        QL_SYSCALL(prctl, PR_GET_NAME, name);
    ql_writer_set_name(writer, name);
}

void ql_name_thread(const char *name)
{
    struct ql_author *author = ql_own_author(QL_STDOUT);
    if (!author)
        return;
    struct ql_text text = QL_TEXT(author->given_name);
    ql_text_add(&text, ql_utf8_first(ql_span_of(name), sizeof author->given_name - 1));
}
