/* What a line's wording gives away: errors, metrics, and the bars and launchers' prefixes that stand before it. */
#ifndef QL_CLI_SUGGEST_SIGNS_H
#define QL_CLI_SUGGEST_SIGNS_H

#include "base/text.h"

enum ql_sign {
    QL_SOUNDS_LIKE_ERROR,
    QL_SOUNDS_LIKE_TROUBLE, /* an error, unless its logger calls it a warning */
    QL_SOUNDS_LIKE_WARNING,
    QL_NAMES_EXCEPTION, /* as the last line of a traceback does */
    QL_HAS_MEASURE,     /* loss 0.3 */
    QL_HAS_NAMED_DECIMAL,
    QL_HAS_COUNTER, /* step 7 */
    QL_HAS_PROSE,
    QL_HAS_BAR,
    QL_SIGN_COUNT,
};

/* True in doubt. */
bool ql_has_sign(ql_span text, enum ql_sign sign);

/* What may stand before a message on its line. */
struct ql_lead {
    unsigned bars; /* a bit for each kind */
    unsigned prefixes;
};

/* Each removes its part from the start of `text`, adds its kind to `lead`, and returns it. */
ql_span ql_take_bar(ql_span *text, struct ql_lead *lead);
ql_span ql_take_prefix(ql_span *text, struct ql_lead *lead);
/* The start of a pattern. The match itself starts behind a bar, so that `cut` leaves the bar. */
void ql_add_lead_pattern(struct ql_text *pattern, struct ql_lead lead);

#endif
