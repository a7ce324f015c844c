#include "cli/runs/state.h"

#include "cause/run.h"
#include "cli/common/console.h"
#include "cli/runs/wordings.h"
#include "folder/records.h"
#include "shm/header.h"
#include "shm/records.h"
#include "sys/clock.h"

struct ql_diagnosis ql_diagnose_choice(struct ql_choice *choice, struct ql_wordings *wordings, struct ql_arena *arena)
{
    struct ql_machine *here = NULL;
    if (choice->run) {
        ql_record_from_now_on();
        here = ql_must_have(ql_machine_here(!ql_choice_goes_on(choice), arena));
    }
    /* A live run may have made its folder since it was chosen. */
    const char *folder = choice->folder ? choice->folder : ql_shared_folder();
    const struct ql_machine *machines = ql_machines_in(folder, here, arena);
    struct ql_diagnosis diagnosis =
        ql_diagnose_run(machines, (struct ql_question){ql_wall_ns(), wordings, false}, arena);
    /* Only the wording of a scheduler's line can tell that a silent machine is gone. */
    if (diagnosis.may_go_on && !wordings)
        diagnosis = ql_diagnose_run(machines, (struct ql_question){ql_wall_ns(), ql_users_wordings(), false}, arena);
    if (!machines)
        diagnosis.caveat =
            QL_SPAN("the run's folder has no readable records: an older quietlog made it, or the disk was full; "
                    "try `quietlog why FILE` on the job's log");
    else if (!folder && !diagnosis.rank_count && diagnosis.ending == QL_RUNNING)
        diagnosis.caveat = QL_SPAN("the run has no folder, so its lines are recorded only from now on; "
                                   "start a job with --auto or --dir to record them all");
    return diagnosis;
}
