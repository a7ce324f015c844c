#include "cli/launch.h"

#include <errno.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/program.h"
#include "run/closing.h"
#include "run/run.h"
#include "sys/clock.h"

int ql_become(char **command)
{
    execvp(command[0], command);
    int error = errno;
    struct ql_program program;
    ql_program_inspect(command[0], &program);
    if (error == ENOENT && program.is_script)
        ql_error("cannot run %s: its interpreter %s was not found", command[0], program.executable);
    else if (error == ENOENT && program.kind != QL_PROGRAM_MISSING)
        ql_error("cannot run %s: the loader that it names was not found", command[0]);
    else
        ql_error("cannot run %s: %s", command[0], strerror(error));
    return error == ENOENT ? QL_EXIT_NOT_FOUND : QL_EXIT_CANNOT_EXECUTE;
}

int ql_become_in_run(char **command)
{
    ql_run.lineage.numbers.founder_pid = (uint64_t)getpid();
    ql_run.lineage.numbers.founded_ticks = ql_ticks_since_boot();
    ql_run_publish();
    ql_run_expect(getpid());
    int status = ql_become(command);
    ql_run_leave(false);
    return status;
}
