#include "cause/blame.h"

#include <signal.h>

enum { SENTENCE_BYTES = 200 };

static void set_cause(struct ql_diagnosis *diagnosis, const struct ql_process_history *process,
                      struct ql_finding finding, uint64_t time_ns)
{
    /* A launcher may report on a rank of another machine. */
    bool is_ranks_own = finding.rank != QL_NO_RANK && finding.rank == ql_rank_of(process);
    diagnosis->cause = finding;
    diagnosis->cause_host = is_ranks_own ? QL_SPAN_IN(process->machine->head.host) : QL_SPAN("");
    diagnosis->cause_ns = time_ns;
    diagnosis->got_to = is_ranks_own && process->got_to.length ? process->got_to : diagnosis->got_to;
}

static ql_span kept(const struct ql_text *sentence, struct ql_arena *arena)
{
    return ql_span_of(ql_arena_copy(arena, ql_text_span(sentence)));
}

void ql_cause_from_line(struct ql_diagnosis *diagnosis, const struct ql_process_history *process, enum ql_evidence kind)
{
    const struct ql_timed_finding *found = &process->found[kind];
    struct ql_finding finding = found->finding;
    bool is_rank = ql_rank_of(process) != QL_NO_RANK;
    finding.rank = is_rank && kind != QL_OUTSIDE_CAUSE ? ql_rank_of(process) : finding.rank;
    set_cause(diagnosis, process, finding, found->time_ns);
    /* The reason may be the line before an abort, or a line after an error that was handled. */
    if (kind == QL_POINTER ? is_rank : finding.is_guess && process->last_plain_ns > found->time_ns)
        diagnosis->last_words = process->last_plain_line;
}

void ql_cause_from_end(struct ql_diagnosis *diagnosis, const struct ql_process_history *process, size_t others,
                       struct ql_arena *arena)
{
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    bool has_vanished = ql_process_has(process, QL_HAS_VANISHED);
    ql_text_format(&text, "%.*s ", QL_SPAN_ARGS(QL_SPAN_IN(process->record->program)));
    ql_text_add_end(&text, process->record);
    if (has_vanished)
        ql_text_add(&text, QL_SPAN(" (SIGKILL, as when memory runs out; or a stack overflow)"));
    if (others)
        ql_text_format(&text, ", and %zu more with it", others);
    struct ql_finding finding = {QL_POINTER, kept(&text, arena), .rank = others ? QL_NO_RANK : ql_rank_of(process)};
    set_cause(diagnosis, process, finding, has_vanished ? 0 : process->failed_ns);
    diagnosis->last_words = others || ql_process_has(process, QL_SPEAKS_FOR_OTHERS) ? QL_SPAN("") : process->last_line;
}

void ql_cause_from_signal(struct ql_diagnosis *diagnosis, const struct ql_process_history *process, bool names_rank,
                          struct ql_arena *arena)
{
    const struct ql_record *record = process->record;
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add(&text, QL_SPAN("stopped by "));
    ql_text_add_signal(&text, record->told_signal);
    if (record->sender[0])
        ql_text_format(&text, " from %.*s", QL_SPAN_ARGS(QL_SPAN_IN(record->sender)));
    else if (record->told_signal == SIGINT && !record->told_by)
        ql_text_add(&text, QL_SPAN(" (as by Ctrl-C)"));
    struct ql_finding finding = {QL_OUTSIDE_CAUSE, kept(&text, arena),
                                 .rank = names_rank ? ql_rank_of(process) : QL_NO_RANK};
    set_cause(diagnosis, process, finding, process->stop_ns);
    diagnosis->last_words = names_rank ? process->last_plain_line : QL_SPAN("");
}

void ql_cause_from_absence(struct ql_diagnosis *diagnosis, const struct ql_process_history *process)
{
    bool has_left = process->record->ended_ns && !process->outcome;
    ql_span text = has_left ? QL_SPAN("it ended with status 0 while other ranks still needed it")
                            : QL_SPAN("it stopped answering, and other ranks waited for it in vain");
    set_cause(diagnosis, process, (struct ql_finding){QL_WITNESS, text, .rank = ql_rank_of(process), .is_guess = true},
              has_left ? process->record->ended_ns : process->last_ns);
    diagnosis->last_words = process->last_plain_line;
}
