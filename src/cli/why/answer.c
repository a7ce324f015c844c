#include "cli/why/answer.h"

#include <time.h>

#include "base/calendar.h"
#include "cause/groups.h"
#include "cli/common/console.h"
#include "cli/common/text.h"
#include "cli/runs/state.h"
#include "reading/reading.h"

enum { HEADING_COLUMNS = 10, DEFAULT_COLUMNS = 160, MIN_COLUMNS = 20 };
enum { CAUSE_ROWS = 4, FOLLOW_ON_ROWS = 3, WARNING_ROWS = 3, RANK_ROWS = 8 };

static int columns_left(int used)
{
    int columns = ql_terminal_size().columns ? ql_terminal_size().columns : DEFAULT_COLUMNS;
    return columns - used < MIN_COLUMNS ? MIN_COLUMNS : columns - used;
}

static int print_heading(const char *heading)
{
    printf("%s%-*s%s", ql_style(stdout, QL_BOLD), HEADING_COLUMNS, heading, ql_style(stdout, QL_STYLE_RESET));
    return HEADING_COLUMNS;
}

/* Prints `text`, cut to fit after the `used` columns, and ends the row. */
static void finish_row(ql_span text, int used)
{
    ql_print_truncated(text, columns_left(used));
    putchar('\n');
}

static void print_row(const char *heading, ql_span text)
{
    if (text.length)
        finish_row(ql_span_trim(text), print_heading(heading));
}

static void print_ending(const struct ql_diagnosis *diagnosis, bool is_saved_log)
{
    enum ql_ending ending = diagnosis->ending;
    const char *unknown = is_saved_log ? "the log shows no failure" : "how the run ended is unknown";
    printf("%s%s%s", ql_style(stdout, ql_ending_style(ending)), ending ? ql_ending_name(ending) : unknown,
           ql_style(stdout, QL_STYLE_RESET));
    if (ending && diagnosis->seconds != QL_UNKNOWN_TIME)
        printf(" %s %s", ending == QL_RUNNING ? "for" : "after",
               ql_duration_text(diagnosis->seconds, (char[QL_DURATION_BYTES]){0}));
    if (ending == QL_FAILED && diagnosis->status.length) {
        fputs(": ", stdout);
        ql_print_sanitized(stdout, diagnosis->status, QL_ANY_WIDTH);
    }
    putchar('\n');
}

/* Omits the date of a time that is today. */
static void print_local_time(uint64_t ns)
{
    struct tm then;
    struct tm today;
    char text[sizeof "2026-01-05 10:11:12"];
    localtime_r(&(time_t){(time_t)(ns / QL_NS_PER_SECOND)}, &then);
    localtime_r(&(time_t){time(NULL)}, &today);
    bool is_today = then.tm_year == today.tm_year && then.tm_yday == today.tm_yday;
    if (strftime(text, sizeof text, is_today ? "%T" : "%F %T", &then))
        fputs(text, stdout);
}

static void print_origin(const struct ql_diagnosis *diagnosis)
{
    const struct ql_finding *cause = &diagnosis->cause;
    int used = cause->rank == QL_NO_RANK ? 0 : printf("rank %d", cause->rank);
    if (used && diagnosis->cause_host.length) {
        fputs(" on ", stdout);
        ql_print_sanitized(stdout, diagnosis->cause_host, QL_ANY_WIDTH);
    }
    if (cause->position)
        printf("%sline %lu", used ? ", " : "", cause->position);
    if (diagnosis->cause_ns) {
        fputs(used ? ", " : "", stdout);
        print_local_time(diagnosis->cause_ns);
    }
    puts(cause->is_guess ? " (only a guess)" : "");
}

static void print_cause(const struct ql_diagnosis *diagnosis)
{
    const struct ql_finding *cause = &diagnosis->cause;
    int margin = print_heading("cause") + 2;
    bool has_origin = cause->rank != QL_NO_RANK || cause->position || diagnosis->cause_ns || cause->is_guess;
    if (has_origin)
        print_origin(diagnosis);
    /* The cause may wrap over several rows, because the end of a long error often says what to do. */
    printf("%*s%s", has_origin ? margin : 0, "", ql_style(stdout, QL_RED));
    ql_span text = cause->rank == QL_NO_RANK ? cause->text : ql_without_labels(cause->text);
    ql_print_truncated(ql_span_trim(text), CAUSE_ROWS * columns_left(0) - margin);
    puts(ql_style(stdout, QL_STYLE_RESET));
    if (cause->place.length)
        finish_row(cause->place, printf("%*sat ", margin, ""));
    if (diagnosis->last_words.length)
        finish_row(ql_span_trim(diagnosis->last_words), printf("%*sits last line: ", margin, ""));
}

static void print_follow_ons(const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    struct ql_rank_groups all =
        ql_group_ranks(diagnosis->ranks, diagnosis->rank_count, QL_BY_FOLLOW_ON, FOLLOW_ON_ROWS, arena);
    for (size_t row = 0; row < all.count; row++) {
        const struct ql_rank_group *group = &all.groups[all.count - 1 - row];
        int used = print_heading(row ? "" : "followed");
        used += printf("rank%s %s: ", ql_plural(group->count), group->ranges);
        finish_row(ql_span_trim(group->first->follow_on), used);
    }
}

/* Prints the most frequent errors or warnings, in descending order. */
static void print_tallied(const struct ql_diagnosis *diagnosis, const char *heading, bool are_errors)
{
    const struct ql_tallied *previous = NULL;
    for (size_t row = 0; row < WARNING_ROWS; row++) {
        const struct ql_tallied *most = NULL;
        for (size_t i = 0; i < diagnosis->tallied_count; i++) {
            const struct ql_tallied *next = &diagnosis->tallied[i];
            bool is_printed =
                previous && (next->count > previous->count || (next->count == previous->count && next <= previous));
            if ((next->level >= QL_ERROR) == are_errors && !is_printed && (!most || next->count > most->count))
                most = next;
        }
        if (!(previous = most))
            return;
        int used = print_heading(row ? "" : heading);
        used += most->count == 1 ? printf("once: ") : printf("%lu times: ", most->count);
        finish_row(ql_message_in(most->text), used);
    }
}

static void print_ranks(const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    struct ql_rank_groups all =
        ql_group_ranks(diagnosis->ranks, diagnosis->rank_count, QL_BY_LAST_LINE, RANK_ROWS, arena);
    int columns = (int)strlen("RANKS");
    size_t rows = ql_min(all.count, RANK_ROWS);
    /* Keep the largest group as the last row: it shows what the outliers differ from. */
    for (size_t i = rows ? rows - 1 : 0; i + 1 < all.count; i++)
        all.ranks_left_out += all.groups[i].count;
    if (rows)
        all.groups[rows - 1] = all.groups[all.count - 1];
    for (size_t i = 0; i < rows; i++)
        columns = (int)strlen(all.groups[i].ranges) > columns ? (int)strlen(all.groups[i].ranges) : columns;
    printf("%s%-*s  %7s  LAST LINE%s\n", ql_style(stdout, QL_BOLD), columns, "RANKS", "SILENT",
           ql_style(stdout, QL_STYLE_RESET));
    for (const struct ql_rank_group *group = all.groups; group < all.groups + rows; group++) {
        char silence[QL_DURATION_BYTES] = "-";
        if (group->silent_seconds != QL_UNKNOWN_TIME)
            ql_duration_text(group->silent_seconds, silence);
        bool shows_as_ended = group->first->has_ended && diagnosis->ending == QL_RUNNING;
        int used = printf("%-*s  %7s  ", columns, group->ranges, shows_as_ended ? "ended" : silence);
        ql_span line = ql_span_trim(ql_without_labels(group->first->last_line));
        finish_row(line.length ? line : QL_SPAN("(has printed nothing)"), used);
    }
    if (all.ranks_left_out)
        printf("%zu more ranks have other last lines; --json lists them all\n", all.ranks_left_out);
}

void ql_print_answer(const struct ql_diagnosis *diagnosis, bool is_saved_log, struct ql_arena *arena)
{
    const struct ql_finding *cause = &diagnosis->cause;
    print_ending(diagnosis, is_saved_log);
    if (cause->evidence)
        print_cause(diagnosis);
    else if (diagnosis->ending == QL_FAILED)
        print_row("cause", QL_SPAN("unknown"));
    /* Even if no rank is the root cause, the last lines may show which rank blocked the others. */
    bool shows_ranks = diagnosis->rank_count > (diagnosis->ending == QL_RUNNING ? 0 : 1) &&
                       diagnosis->ending != QL_FINISHED &&
                       (diagnosis->ending == QL_RUNNING || !cause->evidence || cause->rank == QL_NO_RANK);
    if (!shows_ranks || diagnosis->ending != QL_RUNNING)
        print_row("got to", diagnosis->got_to);
    if (shows_ranks)
        print_ranks(diagnosis, arena);
    else
        print_follow_ons(diagnosis, arena);
    if (!cause->evidence)
        print_tallied(diagnosis, "errors", true);
    print_tallied(diagnosis, "warned", false);
    if (diagnosis->caveat.length)
        finish_row(diagnosis->caveat, print_heading("note") - columns_left(0));
}
