/* One thread's way through an engine, with its stream and its files kept in memory. Needs no cmocka. */
#ifndef TESTS_UNIT_SUPPORT_RIG_H
#define TESTS_UNIT_SUPPORT_RIG_H

#include "filter/filter.h"
#include "unit/support/parsed.h"

enum { RIG_LIMIT_ENTRIES = 256 };

struct rig {
    struct ql_context context; /* first, so that its functions reach the rest */
    struct parsed *parsed;
    struct ql_engine *engine;
    struct ql_filter *filter;

    /* Set by the test. */
    const char *origin;
    bool files_fail;
    bool avoids_fast_path;
    size_t room; /* how much the stream takes before it blocks */
    bool is_blocked;

    /* What happened. */
    struct ql_verdict verdict; /* of the last rig_judge */
    struct buffer shown;
    struct buffer hidden_text;
    struct buffer restored; /* it is in both of those */
    struct buffer notes;    /* "3=0 " where rank 3's error was merged with rank 0's */
    struct buffer filed;
    struct buffer judged; /* each line's visible text, and a bar behind it */
    struct buffer answer;
    size_t writes;
    size_t hidden;
    size_t retirements;
    size_t origin_questions;
    size_t plain_lines;
    struct ql_limit_entry limits[RIG_LIMIT_ENTRIES];
};

/* Takes over `parsed`. Aborts, saying why, if the rules have a problem. */
struct rig *rig_on(struct parsed *parsed, struct ql_process_facts facts);
struct rig *rig_open(const char *rules);
/* Its lines are merged with those of the other rigs that joined since rig_forget_ranks. */
void rig_join_ranks(struct rig *rig, struct ql_merging merging);
void rig_forget_ranks(void);
void rig_close(struct rig *rig);

/* "show", "hide" or "move", then " RULE" if one decided, and " +RULE" for each copy. Valid until the next call. */
const char *rig_ask(struct rig *rig, struct ql_line line);
const char *rig_judge(struct rig *rig, const char *line);
/* A letter for each of the lines: S shown, C shown and copied, H hidden, M moved. */
const char *rig_fates(struct rig *rig, const char *lines);

/* One write. Returns how much was taken. */
size_t rig_feed(struct rig *rig, ql_span bytes, bool is_torn);
void rig_write(struct rig *rig, const char *text);
void rig_release(struct rig *rig, enum ql_urgency urgency);

#endif
