/* quietlog run: validates the rules, starts a run, and execs the program, directly or under the relay. */
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "cli/common/start.h"
#include "cli/program/launch.h"
#include "cli/program/library.h"
#include "cli/program/program.h"
#include "cli/relay/relay.h"
#include "cli/run/git_state.h"
#include "config/config.h"
#include "process/notes.h"

enum relaying { WHERE_NEEDED = QL_NO_MORE_OPTIONS, ALWAYS, NEVER };

static const struct ql_option run_options[] = {
    [ALWAYS] = {"relay", NULL,
                "read the output through a pipe or pty, for programs that LD_PRELOAD\n"
                "cannot filter; automatic if PROGRAM is a Go, static or musl program",
                0},
    [NEVER] = {"no-relay", NULL, "never use the relay, even if PROGRAM then runs unfiltered", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "run",
    .usage = "[OPTION...] [--] PROGRAM [ARGUMENT...]",
    .description = "Runs PROGRAM, and filters what it and its children print. The rules come from a rules file,\n"
                   "usually ./quietlog.rules, or else from the default packs, which hide the known noise of common\n"
                   "libraries. Flags add rules. `quietlog check` lists the rules that apply here.\n"
                   "\n"
                   "Exit status: PROGRAM's own; 125 for a wrong option or rule, or a failure of quietlog;\n"
                   "126 if PROGRAM cannot be run; 127 if it is not found.\n",
    .examples = "quietlog run python train.py\n"
                "quietlog run --auto -- torchrun --nproc-per-node 8 train.py\n"
                "quietlog run --drop 'Completed Stage' --once deprecated -- python train.py\n"
                "quietlog run --inline 'limit 5/10s \"retrying\"' -- ./server\n"
                "quietlog run --split thread --dir logs -- ./trainer\n"
                "quietlog run --blame python train.py\n",
    .options = run_options,
    .groups = {&ql_rule_flags, &ql_setting_flags},
    .ends_at_first_operand = true,
};

/* Any rules file counts, because a later edit can add a rule that writes files. */
static bool may_need_folder(void)
{
    const struct ql_config *config = ql_current_config;
    if (ql_run.settings.files != QL_FILES_IN_FOLDER || !config)
        return false;
    bool may_need = ql_run.settings.directory || ql_run.settings.name || ql_run.settings.is_auto ||
                    ql_run.settings.hidden || ql_run.settings.split || config->rules->files;
    for (const struct ql_rule *rule = config->rules->set.rules; rule; rule = rule->next)
        may_need |= rule->action == QL_REDIRECT || rule->action == QL_COPY || rule->target.length;
    return may_need;
}

static void prepare_folder(void)
{
    if (!may_need_folder())
        return;
    ql_run_json_set_git_state(ql_query_git_state(ql_run.inherited.directory));
    ql_make_folder_if_asked();
}

static bool is_switched_off(void)
{
    struct ql_settings settings;
    ql_settings_read(&settings, (const char *const *)environ);
    return settings.off;
}

static int run(char **command, enum relaying relaying)
{
    if (is_switched_off())
        return ql_exec_program(command);
    struct ql_program program;
    ql_program_inspect(command[0], &program);
    /* These programs cannot load the library, and their loaders would print an error. */
    if (program.kind == QL_PROGRAM_MUSL || program.kind == QL_PROGRAM_FOREIGN)
        ql_remove_preload();
    else if (!ql_preload_library())
        return QL_EXIT_CANNOT_START;
    if (ql_start_run(QL_START_NEW, (const char *const *)command) != QL_STARTED)
        return QL_EXIT_CANNOT_START;
    if (program.kind == QL_PROGRAM_MISSING || program.kind == QL_PROGRAM_NOT_EXECUTABLE)
        return ql_exec_in_run(command);
    prepare_folder();
    if (relaying == ALWAYS || (relaying == WHERE_NEEDED && ql_program_needs_relay(program.kind)))
        return ql_relay(command);
    if (relaying == WHERE_NEEDED && program.kind == QL_PROGRAM_PRIVILEGED)
        ql_note(QL_NOTE_INFO, "%s %s, so it is not filtered; --relay filters it", program.executable,
                ql_program_kind_text(program.kind));
    return ql_exec_in_run(command);
}

int ql_run_command(char **arguments)
{
    ql_set_failure_statuses(QL_EXIT_CANNOT_START, QL_EXIT_CANNOT_START);
    struct ql_options options = ql_options_of(&syntax, arguments);
    enum relaying relaying = WHERE_NEEDED;
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;)
        relaying = (enum relaying)option;
    if (!options.operand_count)
        ql_usage_error(syntax.command, "which program? Name it after the options, as in: quietlog run python train.py");
    return run(options.operands, relaying);
}
