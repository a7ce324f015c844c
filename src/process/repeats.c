#include "process/repeats.h"

#include "process/notes.h"
#include "reading/label.h"
#include "shm/counters.h"
#include "shm/tallies.h"

/* More notes would bury the end of the job's own output. The closing summary counts the rest. */
enum { MAX_CLOSING_FOLDS = 20 };

/* Lines for a separate stdout are tallied under stderr's log, where notes go. The run's own log is never moved. */
static struct ql_tally *find(uint64_t key, ql_log log)
{
    return ql_tally_find(key, ql_log_id(log) == QL_OWN_LOG ? QL_OWN_LOG : ql_notes_log());
}

static void keep_quote(struct ql_tally *tally, ql_span text)
{
    size_t length = ql_min(text.length, QL_QUOTE_BYTES - strlen("..."));
    while (length && (ql_span_at(text, length) & 0xC0) == 0x80)
        length--;
    memcpy(mempcpy(tally->quote, text.bytes, length), "...", sizeof "..." - 1);
    tally->quote_length = (uint8_t)(length + (length < text.length ? strlen("...") : 0));
}

/* The counters hold the rule's name as of the latest edit. */
static ql_span name_of(uint64_t identity)
{
    const struct ql_counters *counters;
    for (size_t i = 0; (counters = ql_counters_at(i)); i++)
        if (ql_counters_describe(counters).identity == identity)
            return ql_counters_describe(counters).name;
    return QL_SPAN("?");
}

static void note(struct ql_tally *tally)
{
    if (!tally || tally->log != ql_notes_log() || !ql_notes_can_print())
        return;
    uint64_t hidden = tally->hidden;
    uint64_t noted = tally->noted;
    if (noted >= hidden || !atomic_compare_exchange_strong(&tally->noted, &noted, hidden))
        return;
    ql_span quote =
        tally->limit ? name_of(tally->limit) : (ql_span){tally->quote, ql_min(tally->quote_length, QL_QUOTE_BYTES)};
    if (tally->limit)
        ql_note(QL_NOTE_INFO, "the limit %.*s hid %lu line%s", QL_SPAN_ARGS(quote), hidden - noted,
                ql_plural(hidden - noted));
    else
        ql_note(QL_NOTE_INFO, "folded %lu repeat%s so far: %.*s", hidden, ql_plural(hidden), QL_SPAN_ARGS(quote));
}

void ql_count_limited_line(const struct ql_live_rule *limit, ql_log log)
{
    struct ql_tally *tally = find(limit->identity, log);
    if (tally && !tally->limit)
        tally->limit = limit->identity;
    if (tally)
        tally->hidden++;
}

void ql_note_limit(const struct ql_live_rule *limit, ql_log log)
{
    note(find(limit->identity, log));
}

/* A Python warning starts with a path that may be longer than the whole quote. */
static ql_span without_directory(ql_span text)
{
    ql_span first_word = ql_span_first(text, ql_span_find_byte(text, ' '));
    bool is_place = ql_span_starts(first_word, "/") && ql_span_ends(first_word, ":");
    return is_place ? ql_span_from(text, ql_span_directory(first_word).length) : text;
}

bool ql_count_folded_message(uint64_t key, ql_log log, ql_span first_line)
{
    struct ql_tally *tally = find(key, log);
    uint64_t hidden = tally ? ++tally->hidden : 0;
    if (hidden == 1)
        keep_quote(tally, without_directory(ql_span_trim(ql_without_labels(first_line))));
    if (hidden <= 1)
        return false;
    while (hidden % 10 == 0)
        hidden /= 10;
    return hidden == 1;
}

void ql_note_fold(uint64_t key, ql_log log)
{
    note(find(key, log));
}

void ql_note_repeats(bool has_summary)
{
    ql_log log = ql_notes_log();
    int folds = 0;
    for (struct ql_tally *tally; ql_notes_can_print() && (tally = ql_tally_most_unnoted(log));) {
        if (tally->limit ? !has_summary || tally->noted : folds++ < MAX_CLOSING_FOLDS)
            note(tally);
        else
            tally->noted = tally->hidden;
    }
    if (log != QL_OWN_LOG)
        ql_tallies_forget(log);
}
