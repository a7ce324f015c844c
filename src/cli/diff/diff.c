/* quietlog diff: compares two runs, or two saved logs. */
#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/diff/sides.h"
#include "cli/runs/description.h"
#include "cli/runs/state.h"
#include "cli/suggest/floods.h"
#include "sys/os.h"

static const struct ql_syntax syntax = {
    .command = "diff",
    .usage = "RUN RUN | FILE FILE",
    .description =
        "Shows what changed between two runs: how they ended, command, commit, packages, environment variables,\n"
        "machine, and the errors and warnings that only one of them printed.\n" QL_RUN_HELP "\n"
        "For two saved logs (plain, gzip, or - for stdin), it shows the messages that only one of them has, with\n"
        "their counts. Lines that differ only in numbers, paths, hosts or rank labels count as one message.\n"
        "\n"
        "Exit status: 0 if nothing differs, 1 if something does, 2 on error.\n",
    .examples = "quietlog diff baseline latest\n"
                "quietlog diff slurm-4711.out.gz slurm-4720.out\n",
};

static struct ql_counted_messages new_counted_messages(size_t count, struct ql_arena *arena)
{
    return (struct ql_counted_messages){ql_check_alloc(QL_NEW(arena, struct ql_counted_message, count + 1)), 0};
}

static bool read_log(char *path, struct ql_counted_messages *found, struct ql_arena *arena)
{
    char *paths[] = {path, NULL};
    struct ql_reader reader = ql_reader_of(paths);
    struct ql_flood_table *table = ql_check_alloc(QL_NEW(arena, struct ql_flood_table, 1));
    ql_scan_floods(&reader, table);
    *found = new_counted_messages(QL_MAX_FLOODS, arena);
    for (size_t i = 0; i < QL_MAX_FLOODS; i++) {
        struct ql_flood *flood = table->floods[i];
        if (!flood)
            continue;
        ql_span samples = {flood->draft.samples, flood->draft.sample_bytes};
        ql_span first = ql_span_split(&samples, '\n');
        first.bytes = ql_check_alloc(ql_arena_copy(arena, first));
        found->messages[found->count++] = (struct ql_counted_message){flood->key, {first, flood->level, flood->count}};
        free(flood->draft.samples);
        free(flood);
    }
    if (table->has_evicted)
        ql_error("warning: %s has too many different messages, so rare ones may be compared wrongly", path);
    return !reader.has_failed;
}

static int diff_logs(char *const *paths, struct ql_arena *arena)
{
    struct ql_counted_messages sides[QL_SIDES];
    if (!read_log(paths[QL_FIRST], &sides[QL_FIRST], arena) || !read_log(paths[QL_SECOND], &sides[QL_SECOND], arena))
        return QL_EXIT_TROUBLE;
    return ql_diff_messages(sides);
}

/* The key omits the logger's prefix, which may contain a host or user name that reads as a plain word. */
static struct ql_counted_messages messages_in_run(const struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    struct ql_counted_messages found = new_counted_messages(diagnosis->tallied_count, arena);
    for (; found.count < diagnosis->tallied_count; found.count++) {
        struct ql_tallied lines = diagnosis->tallied[found.count];
        struct ql_words words;
        ql_words_read(&words, ql_message_in(lines.text), 0, false);
        lines.text = ql_without_labels(lines.text);
        found.messages[found.count] = (struct ql_counted_message){ql_hash_number(words.key, lines.level), lines};
    }
    return found;
}

static bool diff_endings(const struct ql_diagnosis runs[QL_SIDES])
{
    const struct ql_diagnosis *first = &runs[QL_FIRST];
    const struct ql_diagnosis *second = &runs[QL_SECOND];
    bool differ = first->ending != second->ending || !ql_span_equal(first->status, second->status) ||
                  ql_hash_template(first->cause.text) != ql_hash_template(second->cause.text);
    for (enum ql_side side = 0; differ && side < QL_SIDES; side++) {
        const struct ql_diagnosis *run = &runs[side];
        ql_span reason = run->cause.evidence ? run->cause.text : run->status;
        ql_begin_difference("ending", side);
        fputs(ql_ending_name(run->ending), stdout);
        if (run->ending == QL_FAILED && reason.length) {
            fputs(run->cause.is_guess ? ", perhaps because of: " : ": ", stdout);
            ql_print_sanitized(stdout, ql_span_trim(reason), QL_ANY_WIDTH);
        }
        ql_end_difference();
    }
    return differ;
}

static bool read_run(const char *name, struct ql_cause_patterns *patterns, ql_span *description,
                     struct ql_diagnosis *diagnosis, struct ql_arena *arena)
{
    struct ql_choice choice;
    bool is_found = ql_choose_run(&choice, name, QL_THE_LIVE_RUN);
    if (is_found && !choice.folder)
        ql_error("cannot compare run %s: it has no folder; start jobs with --auto, --name or --dir", name);
    is_found = is_found && choice.folder;
    if (is_found) {
        *description = ql_description_read(choice.folder, arena);
        *diagnosis = ql_diagnose_choice(&choice, patterns, arena);
    }
    ql_choice_release(&choice);
    return is_found;
}

/* Compares only what both sides recorded, or everything on the other side would look new. */
static int diff_runs(char *const *names, struct ql_arena *arena)
{
    struct ql_cause_patterns *patterns = ql_local_cause_patterns();
    ql_span descriptions[QL_SIDES];
    struct ql_diagnosis runs[QL_SIDES];
    struct ql_counted_messages messages[QL_SIDES];
    bool have_descriptions = true;
    bool have_lines = true;
    for (enum ql_side side = 0; side < QL_SIDES; side++) {
        if (!read_run(names[side], patterns, &descriptions[side], &runs[side], arena))
            return QL_EXIT_TROUBLE;
        messages[side] = messages_in_run(&runs[side], arena);
        bool has_lines = runs[side].ending != QL_ENDING_UNKNOWN || runs[side].rank_count;
        if (!descriptions[side].length)
            ql_error("%s has no readable run.json, so command and environment are not compared", names[side]);
        if (!has_lines)
            ql_error("%s has no record of its exit status and warnings, so those are not compared", names[side]);
        have_descriptions &= descriptions[side].length > 0;
        have_lines &= has_lines;
    }
    if (!have_descriptions && !have_lines)
        return QL_EXIT_TROUBLE;
    bool differ = have_lines && diff_endings(runs);
    differ |= have_descriptions && ql_diff_descriptions(descriptions, arena);
    differ |= have_lines && ql_diff_messages(messages);
    return differ;
}

static bool is_run(const char *name)
{
    struct ql_choice choice;
    ql_mute_errors(true);
    bool result = ql_choose_run(&choice, name, QL_THE_LIVE_RUN);
    ql_mute_errors(false);
    ql_choice_release(&choice);
    return result;
}

int ql_diff_command(char **arguments)
{
    ql_set_failure_statuses(QL_EXIT_USAGE, QL_EXIT_TROUBLE);
    struct ql_options options = ql_options_of(&syntax, arguments);
    ql_options_next(&options);
    char **names = options.operands;
    if (options.operand_count != QL_SIDES)
        ql_usage_error(syntax.command, "expected two runs or two saved logs; `quietlog runs` lists the runs");
    if (strcmp(names[QL_FIRST], "-") == 0 && strcmp(names[QL_SECOND], "-") == 0)
        ql_usage_error(syntax.command, "only one of the two logs can be stdin");
    bool are_files[] = {ql_is_file_operand(names[QL_FIRST]), ql_is_file_operand(names[QL_SECOND])};
    for (enum ql_side side = 0; side < QL_SIDES; side++)
        if (are_files[!side] && !are_files[side] && is_run(names[side]))
            ql_usage_error(syntax.command, "%s is a run and %s a saved log; name two runs, or two logs", names[side],
                           names[!side]);
    ql_name_sides(names[QL_FIRST], names[QL_SECOND]);
    struct ql_arena arena = ql_arena_on(&ql_os);
    int status = (are_files[QL_FIRST] || are_files[QL_SECOND] ? diff_logs : diff_runs)(names, &arena);
    if (status == 0)
        puts("no difference found");
    ql_arena_release(&arena);
    return status;
}
