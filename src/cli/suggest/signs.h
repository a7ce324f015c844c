/* What a line's wording gives away. */
#ifndef QL_CLI_SUGGEST_SIGNS_H
#define QL_CLI_SUGGEST_SIGNS_H

#include "base/span.h"

enum ql_sign {
    QL_SOUNDS_GRAVE,          /* NaN, out of memory */
    QL_SOUNDS_LIKE_TROUBLE,   /* failed, cannot */
    QL_SOUNDS_LIKE_WARNING,   /* deprecated */
    QL_SOUNDS_LIKE_MILESTONE, /* saved */
    QL_SOUNDS_LIKE_HEADING,   /* Validation results: */
    QL_HAS_MEASURE,           /* loss 0.3 */
    QL_HAS_NAMED_NUMBER,      /* correct: 45 */
    QL_ENDS_WITH_VALUE,       /* Predicted: cat */
    QL_HAS_COUNTER,           /* step 7 */
    QL_HAS_PROSE,
    QL_IS_BARE_CHATTER, /* no number behind DEBUG, or behind the pool.cc:74] of a native library */
    QL_HAS_SOURCE_PLACE,
    QL_SIGN_COUNT,
};

/* True in doubt. */
bool ql_has_sign(ql_span text, enum ql_sign sign);
/* A bit for each. */
unsigned ql_signs_of(ql_span text);

#endif
