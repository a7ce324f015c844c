#include "job/log.h"

#include "base/hash.h"
#include "job/run.h"

static ql_log traits_of(const struct ql_destination *destination)
{
    return (destination->is_terminal ? QL_LOG_IS_TERMINAL : 0) | (destination->is_null ? QL_LOG_IS_DISCARDED : 0);
}

ql_log ql_log_at(const struct ql_destination *destination)
{
    /* A sandbox may kill the process for asking. */
    uint64_t birth = ql_has_seccomp_filter() ? 0 : ql_birth_of(destination);
    return ql_log_named(ql_hash_number(destination->identity, birth)) | traits_of(destination);
}

ql_log ql_log_of(const struct ql_destination *destination)
{
    struct ql_known_stream known = ql_inherited_stream(&ql_run.inherited, destination->identity);
    if (!known.roles || destination->is_null)
        return ql_log_at(destination);
    return known.roles & QL_ROLE_FORWARDED ? (ql_log)known.log : ql_log_id((ql_log)known.log) | traits_of(destination);
}
