/* quietlog why: diagnoses a run or a saved log. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/reader.h"
#include "cli/runs/state.h"
#include "cli/why/answer.h"
#include "cli/why/saved.h"
#include "reading/reading.h"
#include "sys/os.h"

static const struct ql_option own_options[] = {{"json", NULL, "print JSON, with every rank and warning", 0}, {0}};

static const struct ql_syntax syntax = {
    .command = "why",
    .usage = "[RUN | FILE] [--json]",
    .description =
        "Says why a job failed: the error that caused the others, and its rank. For a job that is still running,\n"
        "it shows each rank's last line, starting with the ranks that differ from the rest.\n"
        "\n" QL_RUN_HELP
        "The default is the latest run in QUIETLOG_DIR or ./quietlog-logs, or else your only live run.\n"
        "FILE is any saved log, plain or gzip, or - for stdin. Its job need not have run under quietlog.\n"
        "\n"
        "Exit status: 0 even if the job failed; 1 if the run or file cannot be read.\n",
    .examples = "quietlog why\n"
                "quietlog why slurm-4711.out\n"
                "kubectl logs trainer-0 | quietlog why -\n"
                "quietlog why logs --json | jq .cause\n",
    .options = own_options,
};

/* Says which run was taken where the user named none. A later job may have run without a folder. */
static ql_span describe_default(const struct ql_choice *choice, struct ql_arena *arena)
{
    if (choice->run && access(ql_default_directory(), F_OK) != 0)
        return QL_SPAN("there is no run in this directory, so this is your only live run; see `quietlog ps`");
    if (choice->run)
        return QL_SPAN("");
    char *note = ql_format("this is %s, the latest run that has a folder", basename(choice->folder));
    ql_span copy = ql_arena_copy_span(arena, ql_span_of(note));
    free(note);
    return copy;
}

static bool diagnose_run(const char *name, struct ql_cause_patterns *patterns, struct ql_arena *arena,
                         struct ql_diagnosis *diagnosis)
{
    struct ql_choice choice;
    bool is_found = ql_choose_run(&choice, name, QL_THE_LATEST_FOLDER);
    if (is_found)
        *diagnosis = ql_diagnose_choice(&choice, patterns, arena);
    if (is_found && !name && !diagnosis->caveat.length)
        diagnosis->caveat = describe_default(&choice, arena);
    ql_choice_release(&choice);
    return is_found;
}

/* A launcher's warnings about stopping the other ranks would push the job's own warnings off the screen. */
static void remove_follow_on_warnings(struct ql_diagnosis *diagnosis, struct ql_cause_patterns *patterns)
{
    size_t count = 0;
    for (size_t i = 0; i < diagnosis->tallied_count; i++) {
        struct ql_reading reading;
        ql_read(&reading, diagnosis->tallied[i].text);
        ql_read_level(&reading, NULL);
        bool is_worth_showing =
            ql_span_trim(ql_message_text(&reading)).length && !ql_evidence_of(ql_role_by_pattern(patterns, &reading));
        if (diagnosis->tallied[i].level >= QL_ERROR || is_worth_showing)
            diagnosis->tallied[count++] = diagnosis->tallied[i];
    }
    diagnosis->tallied_count = count;
}

int ql_why_command(char **arguments)
{
    bool wants_json = false;
    struct ql_options options = ql_options_of(&syntax, arguments);
    while (ql_options_next(&options) != QL_NO_MORE_OPTIONS)
        wants_json = true;
    if (options.operand_count > 1)
        ql_usage_error(syntax.command,
                       "expected one run or file; for several files, use: cat FILE... | quietlog why -");
    const char *name = options.operands[0];
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_cause_patterns *patterns = ql_local_cause_patterns();
    struct ql_diagnosis diagnosis;
    bool is_file = ql_is_file_operand(name);
    bool is_read = (is_file ? ql_diagnose_saved_log : diagnose_run)(name, patterns, &arena, &diagnosis);
    if (is_read && wants_json) {
        ql_print_answer_as_json(&diagnosis);
    } else if (is_read) {
        remove_follow_on_warnings(&diagnosis, patterns);
        ql_print_answer(&diagnosis, is_file, &arena);
    }
    ql_arena_release(&arena);
    return is_read ? 0 : QL_EXIT_FAILURE;
}
