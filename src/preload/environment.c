/*
 * Hooks that notice a process giving itself a rank, as the workers of torch.multiprocessing.spawn do. Removing the
 * variable changes nothing, so unsetenv needs no hook. bash has its own setenv, so `export` reaches only its children.
 */
#include <stdlib.h>
#include <unistd.h>

#include "config/config.h"
#include "job/run.h"
#include "lifecycle/fork.h"
#include "lifecycle/rank.h"
#include "preload/hooks.h"
#include "process/recorder.h"
#include "sys/os.h"

struct variable {
    ql_span name;
    ql_span value;
};

static void take_rank(void *argument)
{
    const struct variable *variable = argument;
    struct ql_launch launch = ql_apply_rank_variable(&ql_run.inherited.numbers, variable->name, variable->value);
    if (ql_run_has(QL_IS_RANK))
        ql_join_job(launch, (const char *const *)environ);
    if (launch.has_new_number) {
        ql_config_invalidate();
        ql_recorder_take_rank();
    }
    ql_state.generation++;
}

static void on_variable_set(ql_span name, ql_span value)
{
    if ((ql_is_rank_variable(name) || ql_span_is(name, "WORLD_SIZE")) && ql_is_ready())
        ql_exclusively(take_rank, &(struct variable){name, value});
}

int ql_hook_setenv(const char *name, const char *value, int overwrites)
{
    /* Another thread's setenv may move `environ`, so call getenv only when there is no other way. */
    bool takes_effect = overwrites || (ql_is_rank_variable(ql_span_of(name)) && !getenv(name));
    int result = REAL(setenv)(name, value, overwrites);
    if (result == 0 && takes_effect)
        on_variable_set(ql_span_of(name), ql_span_of(value));
    return result;
}

int ql_hook_putenv(char *entry)
{
    int result = REAL(putenv)(entry);
    if (result == 0) {
        ql_span value = ql_span_of(entry);
        ql_span name = ql_span_split(&value, '=');
        on_variable_set(name, value);
    }
    return result;
}
