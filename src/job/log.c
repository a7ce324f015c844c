#include "job/log.h"

#include "base/hash.h"
#include "job/run.h"

ql_log ql_log_at(const struct ql_destination *destination)
{
    return ql_log_named(ql_hash_number(destination->identity, destination->made_ns)) |
           (destination->is_terminal ? QL_LOG_IS_TERMINAL : 0) | (destination->is_null ? QL_LOG_IS_DISCARDED : 0);
}

ql_log ql_log_of(const struct ql_destination *destination)
{
    struct ql_known_stream known = ql_inherited_stream(&ql_run.inherited, destination->identity);
    ql_log itself = ql_log_at(destination);
    if (!known.roles || destination->is_null)
        return itself;
    return known.roles & QL_ROLE_FORWARDED ? (ql_log)known.log
                                           : ql_log_id((ql_log)known.log) | (itself & QL_LOG_TRAITS);
}
