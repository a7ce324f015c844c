#include "cli/runs/state.h"

#include <unistd.h>

#include "cause/run.h"
#include "config/discovery.h"
#include "config/load.h"
#include "folder/records.h"
#include "job/settings.h"
#include "shm/header.h"
#include "shm/records.h"
#include "sys/clock.h"
#include "sys/os.h"

static struct ql_cause_patterns *load_patterns(void)
{
    const char *const *environment = (const char *const *)environ;
    static struct ql_arena arena;
    struct ql_settings settings;
    arena = ql_arena_on(&ql_os);
    ql_settings_read(&settings, environment);
    struct ql_rules_request request = {
        .inline_rules = settings.inline_rules,
        .files = settings.rules,
        .found_file = settings.rules ? NULL : ql_discover_rules(".", environment, &arena, NULL),
        .directory = ".",
        .packs = ql_lean_packs,
    };
    struct ql_loaded_rules *rules = ql_check_alloc(ql_rules_load(&request));
    ql_check_patterns(&rules->set);
    if (rules->set.problems)
        ql_error("%s; looking for the cause with the built-in rules only", rules->set.problems->message);
    return ql_check_alloc(ql_cause_patterns_new(rules->set.problems ? NULL : &rules->set, false, &arena));
}

struct ql_cause_patterns *ql_local_cause_patterns(void)
{
    static struct ql_cause_patterns *patterns;
    return patterns ? patterns : (patterns = load_patterns());
}

struct ql_diagnosis ql_diagnose_choice(struct ql_choice *choice, struct ql_cause_patterns *patterns,
                                       struct ql_arena *arena)
{
    struct ql_machine *here = NULL;
    if (choice->run) {
        ql_record_from_now_on();
        here = ql_check_alloc(ql_local_machine(!ql_choice_is_running(choice), arena));
    }
    /* A live run may have made its folder since it was chosen. */
    const char *folder = choice->folder ? choice->folder : ql_shared_folder();
    const struct ql_machine *machines = ql_load_machines(folder, here, arena);
    struct ql_diagnosis diagnosis =
        ql_diagnose_run(machines, (struct ql_run_query){ql_wall_ns(), patterns, false}, arena);
    /* Only a scheduler's message can show that a silent machine is dead, and matching that needs the patterns. */
    if (diagnosis.may_go_on && !patterns)
        diagnosis =
            ql_diagnose_run(machines, (struct ql_run_query){ql_wall_ns(), ql_local_cause_patterns(), false}, arena);
    if (!machines)
        diagnosis.caveat =
            QL_SPAN("the run's folder has no readable records: an older quietlog made it, or the disk was full; "
                    "try `quietlog why FILE` on the job's log");
    else if (!folder && !diagnosis.rank_count && diagnosis.ending == QL_RUNNING)
        diagnosis.caveat = QL_SPAN("the run has no folder, so its lines are recorded only from now on; "
                                   "start a job with --auto or --dir to record them all");
    return diagnosis;
}

enum ql_style ql_ending_style(enum ql_ending ending)
{
    static const enum ql_style styles[] = {
        [QL_ENDING_UNKNOWN] = QL_YELLOW, [QL_RUNNING] = QL_CYAN, [QL_FINISHED] = QL_GREEN, [QL_FAILED] = QL_RED};
    return styles[ending];
}
