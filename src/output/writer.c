#include "output/writer.h"

#include <sys/prctl.h>

#include "config/unnumbered.h"
#include "job/run.h"
#include "process/auto.h"
#include "shm/facts.h"
#include "sys/clock.h"
#include "sys/kernel.h"

enum { RACE_MEMORY_MS = 1000 };

void ql_author_set_racing(struct ql_author *author, bool races)
{
    author->races_until_ms = races ? ql_steady_ms() + RACE_MEMORY_MS : 0;
    author->takes_turns = !races;
}

bool ql_is_racer(const struct ql_author *author)
{
    uint64_t until_ms = QL_PEEK(author->races_until_ms);
    return until_ms && ql_steady_ms() < until_ms;
}

void ql_author_claim(struct ql_author *author, struct ql_claim *claim, uint32_t log, enum ql_claim_kind kind)
{
    bool races = kind == QL_CLAIMS_PARTIAL_LINE && ql_is_racer(author);
    ql_claim_hold(claim,
                  (struct ql_claim_params){log, QL_PEEK(author->tid), kind, races, QL_PEEK(author->takes_turns)});
}

bool ql_author_mark_printing(struct ql_claim *claim)
{
    struct ql_claim_slot *slot = ql_claim_touch(claim);
    if (slot && QL_PEEK(slot->is_awaited) && atomic_exchange(&slot->is_awaited, false))
        ql_author_set_racing(claim->printer, true);
    return slot;
}

void ql_writer_handle_eviction(struct ql_writer *writer)
{
    ql_filter_interrupt(&writer->filter, &writer->context);
    ql_claim_drop(&writer->claim);
    if (writer->state == QL_HOLDS_HIDDEN)
        ql_writer_stop_waiting(writer);
}

void ql_writer_mark_printing(struct ql_writer *writer)
{
    ql_writer_check_eviction(writer);
    ql_author_mark_printing(&writer->claim);
}

void ql_writer_sync_claim(struct ql_writer *writer)
{
    ql_writer_check_eviction(writer);
    const struct ql_joiner *joiner = &writer->filter.joiner;
    enum ql_writer_state state = QL_PEEK(writer->state);
    /* Text before a seam has given up its place in the order, and needs no claim. */
    bool keeps_order = joiner->held_length ? joiner->held_length > joiner->seam : state == QL_HOLDS_HIDDEN;
    if (keeps_order && !ql_is_tail(state))
        ql_author_claim(writer->claim.printer, &writer->claim, ql_fd_destination(writer->class),
                        state == QL_HOLDS_HIDDEN ? QL_CLAIMS_HIDDEN_LINE : QL_CLAIMS_PARTIAL_LINE);
    else
        ql_claim_drop(&writer->claim);
}

static void carry_over(void *filter, const struct ql_engine *engine)
{
    ql_filter_carry_over(filter, engine);
}

__attribute__((noinline)) static void load_current_config(struct ql_writer *writer)
{
    /* Signals are blocked: a handler that jumped out of these steps would leave the writer half changed. */
    ql_exclusive_enter();
    writer->fast.class = 0;
    ql_config_swap(&writer->config, carry_over, &writer->filter);
    writer->context.engine = writer->config ? writer->config->engine : NULL;
    ql_appender_forget_files(&writer->appender);
    ql_exclusive_leave();
}

bool ql_writer_refresh_config(struct ql_writer *writer)
{
    if (writer->config != QL_PEEK(ql_current_config))
        load_current_config(writer);
    return writer->config;
}

__attribute__((noinline)) static void refresh_launcher_fact(unsigned fact_count)
{
    if (ql_fact_is_known(QL_PID_OF_TORCHRUN, (uint64_t)ql_run.pid))
        ql_state.launcher_fact = QL_PID_OF_TORCHRUN;
    else if (ql_fact_is_known(QL_PID_OF_LAUNCHER, (uint64_t)ql_run.pid))
        ql_state.launcher_fact = QL_PID_OF_LAUNCHER;
    ql_state.facts_seen = fact_count;
}

bool ql_may_forward(void)
{
    unsigned fact_count = ql_fact_count();
    if (fact_count != QL_PEEK(ql_state.facts_seen))
        refresh_launcher_fact(fact_count);
    return QL_PEEK(ql_state.launcher_fact) || ql_run.only_forwards;
}

bool ql_is_torchrun(void)
{
    return ql_may_forward() && QL_PEEK(ql_state.launcher_fact) == QL_PID_OF_TORCHRUN;
}

bool ql_forwards_ranks(int tid, enum ql_stream stream)
{
    return tid != ql_run.pid || stream == QL_STDOUT;
}

/* Whether this writer's text was first printed by another process of the run. */
static bool forwards_text(const struct ql_writer *writer)
{
    enum ql_stream stream = writer->context.stream;
    return ql_may_forward() && (!ql_is_torchrun() || ql_forwards_ranks(writer->context.tid, stream) ||
                                writer->author == ql_state.torchrun_authors[stream]);
}

void ql_writer_bind(struct ql_writer *writer, int fd, ql_fd_class class)
{
    QL_ASSERT(ql_lock_is_ours(&writer->lock));
    writer->context.stream = ql_fd_stream(class);
    writer->fast.class = 0;
    writer->fd = fd;
    writer->class = class;
    atomic_store_explicit(&writer->log, ql_fd_destination(class), memory_order_relaxed);
    writer->knows_origin = true;
    writer->context.exempt_from_wildcards = class & QL_FD_SUBSTITUTION;
    writer->context.is_discarded = ql_fd_log(class) & QL_LOG_IS_DISCARDED;
    writer->context.is_forwarded = forwards_text(writer);
    writer->context.joins_logs = writer->context.is_forwarded && ql_is_torchrun();
    writer->context.has_labels = writer->context.joins_logs || ql_run.labels_lines;
    if (!QL_PEEK(ql_state.has_printed) && !writer->context.is_forwarded && !ql_traits.is_relay &&
        !atomic_exchange(&ql_state.has_printed, true))
        ql_note_unnumbered(&writer->config->rules->set);
    writer->context.writes_whole_messages = writer->context.stream == QL_STDERR && !writer->context.is_forwarded &&
                                            !ql_traits.is_relay && !ql_traits.reads_saved_log;
    if (writer->context.engine->needs_time)
        writer->context.now_ms = ql_steady_ms();
    if (writer->context.engine->prepares_lines || writer->filter.preparer.is_used)
        ql_auto_bind(&writer->context, fd, class);
}

void ql_writer_refresh_name(struct ql_writer *writer)
{
    char name[QL_THREAD_NAME_BYTES] = "";
    const struct ql_author *own = ql_thread.authors[0];
    if (own && own->given_name[0])
        memcpy(name, own->given_name, sizeof name - 1);
    else
        QL_SYSCALL(prctl, PR_GET_NAME, name);
    if (strcmp(name, writer->name) != 0) {
        memcpy(writer->name, name, sizeof writer->name);
        ql_appender_forget_files(&writer->appender);
    }
    writer->context.thread_name = ql_span_of(writer->name);
}
