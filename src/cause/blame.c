#include "cause/blame.h"

#include <signal.h>

enum { SENTENCE_BYTES = 200 };

static void blame(struct ql_diagnosis *diagnosis, const struct ql_story *story, struct ql_finding finding,
                  uint64_t time_ns)
{
    /* A launcher's machine need not be the one that it speaks of. */
    bool is_ranks_own = finding.rank != QL_NO_RANK && finding.rank == ql_rank_of(story);
    diagnosis->cause = finding;
    diagnosis->cause_host = is_ranks_own ? QL_SPAN_IN(story->machine->head.host) : QL_SPAN("");
    diagnosis->cause_ns = time_ns;
    diagnosis->got_to = is_ranks_own && story->got_to.length ? story->got_to : diagnosis->got_to;
}

static ql_span kept(const struct ql_text *sentence, struct ql_arena *arena)
{
    return ql_span_of(ql_arena_copy(arena, ql_text_span(sentence)));
}

void ql_blame_line(struct ql_diagnosis *diagnosis, const struct ql_story *story, enum ql_evidence kind)
{
    const struct ql_timed_finding *found = &story->found[kind];
    struct ql_finding finding = found->finding;
    bool is_rank = ql_rank_of(story) != QL_NO_RANK;
    finding.rank = is_rank && kind != QL_OUTSIDE_CAUSE ? ql_rank_of(story) : finding.rank;
    blame(diagnosis, story, finding, found->time_ns);
    /* The reason may stand before an abort, or behind an error that was handled. */
    if (kind == QL_POINTER ? is_rank : finding.is_guess && story->last_plain_ns > found->time_ns)
        diagnosis->last_words = story->last_plain_line;
}

void ql_blame_end(struct ql_diagnosis *diagnosis, const struct ql_story *story, size_t others, struct ql_arena *arena)
{
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    bool has_vanished = ql_story_has(story, QL_HAS_VANISHED);
    ql_text_format(&text, "%.*s ", QL_SPAN_ARGS(QL_SPAN_IN(story->record->program)));
    ql_text_add_end(&text, story->record);
    if (has_vanished)
        ql_text_add(&text, QL_SPAN(" (SIGKILL, as when memory runs out; or a stack overflow)"));
    if (others)
        ql_text_format(&text, ", and %zu more with it", others);
    struct ql_finding finding = {QL_POINTER, kept(&text, arena), .rank = others ? QL_NO_RANK : ql_rank_of(story)};
    blame(diagnosis, story, finding, has_vanished ? 0 : story->failed_ns);
    diagnosis->last_words = others || ql_story_has(story, QL_SPEAKS_FOR_OTHERS) ? QL_SPAN("") : story->last_line;
}

void ql_blame_signal(struct ql_diagnosis *diagnosis, const struct ql_story *story, bool names_rank,
                     struct ql_arena *arena)
{
    const struct ql_record *record = story->record;
    char buffer[SENTENCE_BYTES];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_add(&text, QL_SPAN("stopped by "));
    ql_text_add_signal(&text, record->told_signal);
    if (record->sender[0])
        ql_text_format(&text, " from %.*s", QL_SPAN_ARGS(QL_SPAN_IN(record->sender)));
    else if (record->told_signal == SIGINT && !record->told_by)
        ql_text_add(&text, QL_SPAN(" (as by Ctrl-C)"));
    struct ql_finding finding = {QL_OUTSIDE_CAUSE, kept(&text, arena),
                                 .rank = names_rank ? ql_rank_of(story) : QL_NO_RANK};
    blame(diagnosis, story, finding, story->told_ns);
    diagnosis->last_words = names_rank ? story->last_plain_line : QL_SPAN("");
}

void ql_blame_absence(struct ql_diagnosis *diagnosis, const struct ql_story *story)
{
    bool has_left = story->record->ended_ns && !story->kind;
    ql_span text = has_left ? QL_SPAN("it ended with status 0 while other ranks still needed it")
                            : QL_SPAN("it stopped answering, and other ranks waited for it in vain");
    blame(diagnosis, story, (struct ql_finding){QL_WITNESS, text, .rank = ql_rank_of(story), .is_guess = true},
          has_left ? story->record->ended_ns : story->last_ns);
    diagnosis->last_words = story->last_plain_line;
}
