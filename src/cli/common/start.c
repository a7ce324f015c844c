#include "cli/common/start.h"

#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "cli/common/mistakes.h"
#include "config/config.h"
#include "folder/folder.h"
#include "process/notes.h"

enum { MAX_PROBLEMS_REPORTED = 20 };

/* Warns of what is valid but hardly meant, before a long job depends on it. */
static void warn(const struct ql_rules_request *request, const struct ql_loaded_rules *rules)
{
    ql_report_mistakes(&rules->set);
    const char *found = request->files ? NULL : request->found_file;
    for (const struct ql_rules_file *file = rules->files; found && file; file = file->next)
        if (!file->text.length && strcmp(file->path, found) == 0)
            ql_error("warning: %s is empty, which switches the built-in rules off; remove it, or write: use default",
                     file->path);
    if (ql_run.settings.tee && !ql_run.settings.split)
        ql_error("warning: %s has no effect without --split", ql_flag_or_variable("QUIETLOG_TEE"));
}

static bool validate_rules(void)
{
    struct ql_rules_request request = ql_config_request();
    struct ql_loaded_rules *rules = ql_check_alloc(ql_rules_load(&request));
    ql_check_patterns(&rules->set);
    const struct ql_problem *problem = rules->set.problems;
    for (int reported = 0; problem && reported < MAX_PROBLEMS_REPORTED; reported++, problem = problem->next)
        ql_report_rule_problem(problem);
    if (problem)
        ql_error("`quietlog check` lists more errors");
    bool are_valid = !rules->set.problems;
    if (are_valid && ql_run.settings.notes != QL_ONLY_ERRORS)
        warn(&request, rules);
    ql_rules_release(rules);
    return are_valid;
}

void ql_make_folder_if_asked(void)
{
    if ((ql_dir_flag_was_given() && ql_run.settings.directory) || ql_run.settings.is_auto || ql_run.settings.name) {
        ql_folder_make();
        ql_notes_flush();
    }
}

enum ql_start_result ql_start_run(enum ql_start_mode how, const char *const *arguments)
{
    if (!ql_run_begin(how, arguments)) {
        if (!ql_run.settings.off)
            ql_check_alloc(NULL);
        return QL_SWITCHED_OFF;
    }
    /* `filter` writes no hidden.log, because the hidden lines are still in its input. */
    ql_run.settings.hidden &= how != QL_START_UNSHARED;
    if (ql_run.settings.problem[0])
        ql_report_setting_problem(ql_run.settings.problem);
    if (ql_run.settings.problem[0] || !validate_rules())
        return QL_NOT_STARTED;
    /* Notes go only to a log. */
    ql_run_add_stream(STDERR_FILENO, QL_SERVES_STDERR);
    ql_run_prepare(ql_flag_or_variable("QUIETLOG_SHOW"));
    return QL_STARTED;
}
