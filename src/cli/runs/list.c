/* quietlog runs: lists the run folders in a directory. */
#include <stdlib.h>
#include <time.h>

#include "base/calendar.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/runs/description.h"
#include "cli/runs/state.h"
#include "reading/reading.h"
#include "shm/members.h"
#include "sys/files.h"
#include "sys/os.h"

enum { COMMIT_DIGITS = 7, MIN_CAUSE_COLUMNS = 40, DEFAULT_COLUMNS = 200 };

static const struct ql_option own_options[] = {{"json", NULL, "print the list as JSON", 0}, {0}};

static const struct ql_syntax syntax = {
    .command = "runs",
    .usage = "[DIR] [--json]",
    .description = "Lists past and live runs, newest first, and how each ended. DIR defaults to QUIETLOG_DIR, or else\n"
                   "./quietlog-logs. Pass a row's first column to `quietlog why`, `diff`, `show` or `wait`.\n"
                   "A + after the commit means that tracked files had uncommitted changes.\n",
    .examples = "quietlog runs\n"
                "quietlog runs logs --json | jq '.[] | select(.ending == \"failed\") | .cause'\n",
    .options = own_options,
};

struct row {
    const char *folder;
    ql_span run; /* usable as another command's RUN */
    ql_span name;
    ql_span commit;
    ql_span cause;
    bool is_dirty;
    enum ql_ending ending;
    uint64_t started_ns;
    uint64_t seconds; /* or QL_UNKNOWN_TIME */
};

struct listing {
    const char *directory;
    struct ql_live_runs live;
    struct ql_arena arena;
    struct row *rows;
    size_t count;
};

static ql_span copy_to_listing(struct listing *listing, ql_span text)
{
    return (ql_span){ql_check_alloc(ql_arena_copy(&listing->arena, text)), text.length};
}

static struct ql_diagnosis diagnose(struct listing *listing, char *folder, struct ql_arena *scratch)
{
    struct ql_choice choice = {listing->live, ql_live_run_in(&listing->live, folder), folder};
    if (choice.run && !ql_shared_visit(choice.run->id))
        choice.run = NULL;
    struct ql_diagnosis diagnosis = ql_diagnose_choice(&choice, NULL, scratch);
    if (diagnosis.ending == QL_FAILED)
        diagnosis = ql_diagnose_choice(&choice, ql_local_cause_patterns(), scratch);
    ql_shared_detach();
    return diagnosis;
}

static struct row read_row(struct listing *listing, char *folder)
{
    struct ql_arena scratch = ql_arena_on(&ql_os);
    struct ql_diagnosis diagnosis = diagnose(listing, folder, &scratch);
    ql_span description = ql_description_read(folder, &scratch);
    ql_span git = ql_json_member(description, "git");
    ql_span cause = diagnosis.cause.evidence ? diagnosis.cause.text : diagnosis.status;

    struct row row = {
        .folder = copy_to_listing(listing, ql_span_of(folder)).bytes,
        .name = copy_to_listing(listing, ql_description_text(ql_json_member(description, "name"), &scratch)),
        .commit = copy_to_listing(listing, ql_description_text(ql_json_member(git, "commit"), &scratch)),
        .cause = copy_to_listing(listing, diagnosis.ending == QL_FAILED ? cause : QL_SPAN("")),
        .is_dirty = ql_span_is(ql_json_member(git, "dirty"), "true"),
        .ending = diagnosis.ending,
        .started_ns = diagnosis.started_ns ? diagnosis.started_ns
                                           : ql_description_time_ns(ql_json_member(description, "started")),
        .seconds = diagnosis.seconds,
    };
    ql_arena_release(&scratch);
    return row;
}

/* Skips symbolic links, or `latest` would list a run twice. */
static bool add_row(const char *name, void *context)
{
    struct listing *listing = context;
    const char *slash = ql_span_ends(ql_span_of(listing->directory), "/") ? "" : "/";
    char *folder = ql_format("%s%s%s", listing->directory, slash, name);
    struct stat status;
    if (ql_lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && ql_is_run_folder(folder)) {
        struct row row = read_row(listing, folder);
        bool needs_directory = strcmp(listing->directory, ql_default_directory()) != 0;
        row.run = needs_directory ? ql_span_of(row.folder) : ql_span_base_name(ql_span_of(row.folder));
        listing->rows = ql_check_alloc(realloc(listing->rows, (listing->count + 1) * sizeof row));
        listing->rows[listing->count++] = row;
    }
    free(folder);
    return true;
}

static int newest_first(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->started_ns != b->started_ns ? (a->started_ns > b->started_ns ? -1 : 1) : strverscmp(b->folder, a->folder);
}

#define START_HEADING "STARTED           "
#define OTHER_HEADINGS "   TOOK  ENDING    COMMIT    "

static void print_start(uint64_t ns)
{
    char text[sizeof START_HEADING];
    struct tm start;
    bool is_known = ns && localtime_r(&(time_t){(time_t)(ns / QL_NS_PER_SECOND)}, &start) &&
                    strftime(text, sizeof text, "%F %R", &start);
    printf("%-*s", (int)strlen(START_HEADING), is_known ? text : "-");
}

static void print_outcome(const struct row *row, int cause_columns)
{
    char took[QL_DURATION_BYTES] = "-";
    if (row->seconds != QL_UNKNOWN_TIME)
        ql_duration_text(row->seconds, took);
    printf("%7s  %s%-8s%s  ", took, ql_style(stdout, ql_ending_style(row->ending)), ql_ending_name(row->ending),
           ql_style(stdout, QL_STYLE_RESET));
    int used = ql_print_sanitized(stdout, row->commit.length ? row->commit : QL_SPAN("-"), COMMIT_DIGITS);
    used += printf("%s", row->is_dirty ? "+" : "");
    if (row->cause.length) {
        printf("%*s", COMMIT_DIGITS + (int)strlen("+  ") - used, "");
        ql_print_truncated(ql_message_in(row->cause), cause_columns);
    }
    putchar('\n');
}

/* A narrow terminal loses the STARTED column, since the folder's name has the start time too. */
static void print_table(const struct listing *listing)
{
    int run_columns = 0;
    for (size_t i = 0; i < listing->count; i++) {
        int columns = ql_print_sanitized(NULL, listing->rows[i].run, QL_ANY_WIDTH) + (int)strlen("  ");
        run_columns = columns > run_columns ? columns : run_columns;
    }
    int room = ql_terminal_size().columns ? ql_terminal_size().columns : DEFAULT_COLUMNS + run_columns;
    room -= run_columns + (int)strlen(OTHER_HEADINGS);
    bool has_start = room >= (int)strlen(START_HEADING) + MIN_CAUSE_COLUMNS;
    room -= has_start ? (int)strlen(START_HEADING) : 0;
    printf("%s%-*s%s" OTHER_HEADINGS "CAUSE%s\n", ql_style(stdout, QL_BOLD), run_columns, "RUN",
           has_start ? START_HEADING : "", ql_style(stdout, QL_STYLE_RESET));
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++) {
        ql_print_column(row->run, run_columns);
        if (has_start)
            print_start(row->started_ns);
        print_outcome(row, room > (int)strlen("CAUSE") ? room : MIN_CAUSE_COLUMNS);
    }
}

static void print_array(const struct listing *listing)
{
    putchar('[');
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++) {
        printf("%s\n  {\"ending\": \"%s\"", row > listing->rows ? "," : "", ql_ending_name(row->ending));
        ql_print_text_member("name", row->name);
        ql_print_text_member("folder", ql_span_of(row->folder));
        ql_print_time_member("started", row->started_ns);
        ql_print_number_member("seconds", row->seconds, row->seconds != QL_UNKNOWN_TIME);
        ql_print_text_member("cause", row->cause);
        ql_print_text_member("commit", row->commit);
        printf(", \"dirty\": %s}", row->is_dirty ? "true" : "false");
    }
    puts(listing->count ? "\n]" : "]");
}

static int list(const char *directory, bool wants_json)
{
    struct listing listing = {directory, .arena = ql_arena_on(&ql_os)};
    ql_live_runs_read(&listing.live);
    int result = ql_each_entry(directory, add_row, &listing);
    if (result < 0)
        ql_error("cannot list the runs in %s: %s", directory, ql_error_text(result));
    else if (!listing.count && ql_is_run_folder(directory))
        ql_error("%s is one run's folder; give its parent directory, or try: quietlog why %s", directory, directory);
    else if (!listing.count)
        ql_error("there is no run in %s", directory);
    if (!listing.count && !ql_is_run_folder(directory))
        ql_error("only runs with a folder are listed; `quietlog run` makes one with --auto, --name or --dir");
    if (listing.count)
        qsort(listing.rows, listing.count, sizeof listing.rows[0], newest_first);
    if (wants_json && result >= 0)
        print_array(&listing);
    else if (listing.count)
        print_table(&listing);
    free(listing.rows);
    ql_arena_release(&listing.arena);
    ql_live_runs_release(&listing.live);
    return result < 0 ? QL_EXIT_FAILURE : 0;
}

int ql_runs_command(char **arguments)
{
    bool wants_json = false;
    struct ql_options options = ql_options_of(&syntax, arguments);
    while (ql_options_next(&options) != QL_NO_MORE_OPTIONS)
        wants_json = true;
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "expected one directory, but got %d", options.operand_count);
    return list(options.operand_count ? options.operands[0] : ql_default_directory(), wants_json);
}
