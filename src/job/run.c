#include "job/run.h"

#include "job/destination.h"
#include "job/environment.h"

struct ql_run ql_run;

void ql_run_add_stream(int fd, enum ql_stream_role role)
{
    struct ql_known_stream stream = ql_inherited_stream(&ql_run.inherited, ql_identity_of_fd(fd));
    stream.roles |= role;
    if (stream.identity)
        ql_inherited_add_stream(&ql_run.inherited, stream);
}

static enum ql_buffering buffering_of_python(void)
{
    bool is_unbuffered = ql_variable(ql_run.environment, "PYTHONUNBUFFERED").length > 0;
    for (const char **word = ql_run.arguments + 1;
         *word && **word == '-' && !ql_span_in_list(ql_span_of(*word), QL_SPAN("-c,-m"), ','); word++)
        is_unbuffered |= strcspn(*word + 1, "u") < strcspn(*word + 1, "-cmWX");
    return is_unbuffered ? QL_UNBUFFERED : QL_BUFFERED;
}

void ql_run_set_variable(const char *name, const char *value)
{
    ql_publish(&ql_run.environment, name, ql_span_of(value), &ql_run.arena);
}

void ql_run_publish(void)
{
    /* Decided this late because loading the rules may have set PYTHONUNBUFFERED. */
    if (ql_span_starts(ql_run.program, "python"))
        ql_run.buffering = buffering_of_python();
    ql_span state = ql_inherited_encode(&ql_run.inherited, &ql_run.arena);
    if (state.length && !ql_span_is(state, ql_env_find(ql_run.environment, QL_SPAN(QL_STATE_VARIABLE))))
        ql_run_set_variable(QL_STATE_VARIABLE, state.bytes);
}
