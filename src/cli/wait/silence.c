#include "cli/wait/silence.h"

#include "base/calendar.h"
#include "cause/groups.h"
#include "cli/common/console.h"
#include "cli/common/text.h"
#include "shm/header.h"

enum { MS_PER_SECOND = 1000, WANTED_GROUPS = 8 };

bool ql_silence_is_detectable(const struct ql_choice *choice)
{
    bool is_detectable = choice->folder || !*ql_shared_word(QL_EXPECTS_OTHER_MACHINES);
    if (!is_detectable)
        ql_error("--silent needs a run folder to see ranks on other machines; start the job with --dir or --auto");
    return is_detectable;
}

static void print_silence(uint64_t seconds, ql_span last_line)
{
    printf(" printed nothing for %s", ql_duration_text(seconds, (char[QL_DURATION_BYTES]){0}));
    fputs(last_line.length ? "; last line: " : "", stdout);
    ql_print_sanitized(stdout, last_line, QL_ANY_WIDTH);
    putchar('\n');
}

static bool report_ranks(uint64_t limit_ms, const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    struct ql_rank_state *silent = ql_check_alloc(QL_NEW(arena, struct ql_rank_state, diagnosis->rank_count));
    size_t count = 0;
    for (const struct ql_rank_state *rank = diagnosis->ranks; rank < diagnosis->ranks + diagnosis->rank_count; rank++)
        if (!rank->has_ended && rank->silent_seconds != QL_UNKNOWN_TIME &&
            rank->silent_seconds * MS_PER_SECOND >= limit_ms)
            silent[count++] = *rank;
    if (!count)
        return false;
    struct ql_rank_groups all = ql_group_ranks(silent, count, QL_BY_LAST_LINE, WANTED_GROUPS, arena);
    for (const struct ql_rank_group *group = all.groups; group < all.groups + all.count; group++) {
        printf("rank%s %s", ql_plural(group->count), group->ranges);
        print_silence(group->silent_seconds, group->first->last_line);
    }
    if (all.ranks_left_out)
        printf("%zu more ranks are silent\n", all.ranks_left_out);
    return true;
}

/* A run without a folder records a rank only once the rank prints during the wait, so no rank may be known yet. */
bool ql_silence_report(const struct ql_diagnosis *diagnosis, uint64_t limit_ms, uint64_t waited_ms,
                       struct ql_arena *arena)
{
    if (diagnosis->rank_count)
        return report_ranks(limit_ms, diagnosis, arena);
    if (waited_ms < limit_ms)
        return false;
    fputs("the run", stdout);
    print_silence(waited_ms / MS_PER_SECOND, QL_SPAN(""));
    return true;
}
