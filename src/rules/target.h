/* Validates the FILE of to=FILE, and expands its placeholders. */
#ifndef QL_RULES_TARGET_H
#define QL_RULES_TARGET_H

#include "base/text.h"

enum ql_placeholder {
    QL_FIELD_PID,
    QL_FIELD_TID,
    QL_FIELD_THREAD,
    QL_FIELD_RANK,
    QL_FIELD_HOST,
    QL_FIELD_PROGRAM,
    QL_FIELD_STREAM,
    QL_FIELD_COUNT
};

/* Returns NULL for a valid target, else a message that says what is wrong and how to fix it. */
const char *ql_target_problem(ql_span target);
bool ql_target_uses(ql_span target, enum ql_placeholder field);
/* Values are sanitized, so that they can neither add a path component nor name one of quietlog's own files. */
void ql_target_expand(ql_span target, const ql_span values[QL_FIELD_COUNT], struct ql_text *name);

#endif
