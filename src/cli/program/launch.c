#include "cli/program/launch.h"

#include <errno.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/program/program.h"
#include "job/run.h"
#include "lifecycle/exit_record.h"
#include "lifecycle/leave.h"
#include "shm/members.h"
#include "sys/clock.h"

int ql_exec_program(char **command)
{
    execvp(command[0], command);
    int error = errno;
    struct ql_program program;
    ql_program_inspect(command[0], &program);
    if (error == ENOENT && program.is_script)
        ql_error("cannot run %s: its interpreter %s was not found", command[0], program.executable);
    else if (error == ENOENT && program.kind != QL_PROGRAM_MISSING)
        ql_error("cannot run %s: its dynamic loader was not found", command[0]);
    else if (error == ENOENT && access(command[0], F_OK) == 0)
        ql_error("cannot run %s: it is not on PATH; put its interpreter or ./ before it", command[0]);
    else
        ql_error("cannot run %s: %s", command[0], strerror(error));
    return error == ENOENT ? QL_EXIT_NOT_FOUND : QL_EXIT_CANNOT_EXECUTE;
}

int ql_exec_in_run(char **command)
{
    ql_run.pid = getpid();
    ql_run.rank_leader = ql_run.rank_leader ? ql_run.pid : 0;
    ql_run.inherited.numbers.first_pid = (uint64_t)ql_run.pid;
    ql_run.inherited.numbers.started_ticks = ql_ticks_since_boot();
    ql_run_publish();
    ql_run_expect(getpid());
    ql_record_start();
    ql_record_exec(false);
    int status = ql_exec_program(command);
    ql_record_end((struct ql_exit){.status = status});
    ql_run_leave(false);
    return status;
}
