/*
 * Chooses the rule for a flood. Hiding a wanted line is far worse than proposing no rule, so many floods get none.
 * "fold" is `fold 1 key=text` for one text or a few repeated texts, and otherwise `fold 3/1h`.
 *
 *   flood                                                  proposal
 *   part of a traceback or another long report             none
 *   results and milestones                                 none, unless a warning only repeats its numbers
 *   no words, over 8 KiB, records, rows of tables          none
 *   errors, and lines that always follow an error          fold if 100 or more repeat a few texts; else none
 *   step counters, possible headings of results, one word  none; see objection_to_hiding
 *   no warning, but says "failed", "cannot" or the like    fold from 100 lines on
 *   warnings                                               fold
 *   a debug or native library's line with no value         drop, or cut if it follows a progress bar
 *   any other                                              fold; from 10 lines on if the texts differ
 */
#include "cli/suggest/floods.h"

/* Below these counts each line may matter, and hiding the lines gains little. */
enum { MIN_COUNT_WITH_VALUES = 10, MIN_COUNT_OF_TROUBLE = 100, MIN_REPEATS_PER_TEXT = 20 };
enum { MAX_HEADING_WORDS = 8, NAMES_RESULT = QL_METRIC | QL_MILESTONE | QL_COUNTER | QL_HEADING };

static bool has_kind(const struct ql_flood *flood, enum ql_kind kind)
{
    return flood->kinds >> kind & 1;
}

static bool warns(const struct ql_flood *flood)
{
    return flood->level == QL_WARNING || has_kind(flood, QL_KIND_COMPLAINT) || has_kind(flood, QL_KIND_FAILURE);
}

/* Folding identical texts loses only their count, and a note reports that. */
static bool only_repeats(const struct ql_flood *flood)
{
    return flood->count >= MIN_COUNT_OF_TROUBLE && flood->text_count < QL_FEW_TEXTS &&
           flood->count >= flood->text_count * MIN_REPEATS_PER_TEXT;
}

/* The kind `result` errs on the side of yes. A warning that only repeats the same numbers is not a result. */
static bool may_be_results(const struct ql_flood *flood)
{
    bool is_one_sentence =
        flood->text_count == 1 && has_kind(flood, QL_KIND_SENTENCE) && !(flood->meanings & QL_MILESTONE);
    bool is_bare_repeat = only_repeats(flood) && !(flood->meanings & NAMES_RESULT);
    bool is_complaint = (warns(flood) || has_kind(flood, QL_KIND_TROUBLE)) && (is_one_sentence || is_bare_repeat);
    return has_kind(flood, QL_KIND_RESULT) && !is_complaint;
}

/* Returns a reason not to hide the flood, or NULL. Not for warnings, errors or debug lines. */
static const char *objection_to_hiding(const struct ql_flood *flood)
{
    if (flood->meanings & QL_COUNTER && flood->text_count > 1)
        return "these show the job's progress";
    /* A line that alternates with results may be their heading, unless the line is long and never changes. */
    if (flood->count_after_result * 2 >= flood->count &&
        (flood->draft.word_count <= MAX_HEADING_WORDS || flood->text_count > 1))
        return "these alternate with results, and may be their headings";
    if (flood->draft.word_count == 1 && !only_repeats(flood))
        return "one word alone may be a result";
    return NULL;
}

struct ql_advice ql_advice_for(const struct ql_flood *flood)
{
    enum ql_proposed_action fold =
        flood->text_count == 1 || only_repeats(flood) ? QL_PROPOSE_FOLD_TEXT : QL_PROPOSE_FOLD_SHAPE;
    bool is_error =
        has_kind(flood, QL_KIND_TROUBLE) || (flood->level == QL_INFO && !(flood->traits & QL_NOT_AFTER_ERROR));
    const char *objection = warns(flood) || is_error || flood->level == QL_DEBUG ? NULL : objection_to_hiding(flood);
    if (flood->traits & QL_IN_REPORT || (has_kind(flood, QL_KIND_TROUBLE) && !only_repeats(flood)))
        return (struct ql_advice){fold, false, "these are errors, or sound like them"};
    if (may_be_results(flood))
        return (struct ql_advice){QL_PROPOSE_LIMIT, false, "these look like metrics or results"};
    if (!flood->draft.word_count || flood->traits & QL_TOO_LONG_TO_MATCH)
        return (struct ql_advice){fold, false, "these have no words, or are too long for a rule to read"};
    if (is_error && !only_repeats(flood))
        return (struct ql_advice){fold, false, "these always follow an error, and may be part of it"};
    if (flood->traits & QL_IS_DATA)
        return (struct ql_advice){fold, false, "these are records, or parts of a table or of a longer message"};
    if (objection)
        return (struct ql_advice){QL_PROPOSE_LIMIT, false, objection};
    if (is_error)
        return (struct ql_advice){fold, true, "these may be errors, but only repeat themselves; each text still shows"};
    if (flood->level != QL_WARNING && has_kind(flood, QL_KIND_FAILURE) && flood->count < MIN_COUNT_OF_TROUBLE)
        return (struct ql_advice){fold, false, "these sound like failures, and are few enough to read"};
    if (warns(flood))
        return (struct ql_advice){fold, true, flood->level == QL_WARNING ? "a warning" : "this sounds like a warning"};
    if (!(flood->traits & QL_MUST_NOT_DROP))
        return (struct ql_advice){QL_PROPOSE_DROP, true, "a debug line or a native library's line with no value in it"};
    if (flood->text_count > 1 && flood->count < MIN_COUNT_WITH_VALUES)
        return (struct ql_advice){fold, false, "these differ, and are few enough to read"};
    return (struct ql_advice){
        fold, true, flood->text_count == 1 ? "the same text, repeated" : "the same message with different values"};
}
