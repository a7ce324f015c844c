/* Carries out a unit's verdict. For lines.c only. */
#ifndef QL_ENGINE_SETTLE_H
#define QL_ENGINE_SETTLE_H

#include "engine/lines.h"

struct ql_raw_unit {
    ql_span bytes;
    bool has_controls; /* other than a final newline */
    bool is_prompt;
};

/* Judges and delivers a unit of at most QL_HELD_BYTES. */
void ql_settle(struct ql_lines *lines, struct ql_outlet *outlet, struct ql_raw_unit unit);
/* The short form, for a whole line without controls that follows a whole line, where the outlet has no preview. */
void ql_settle_plain(struct ql_lines *lines, struct ql_outlet *outlet, ql_span line);
/* Whether settling it now would put it, or a part, where somebody may be watching. Changes nothing. */
bool ql_would_be_seen(const struct ql_lines *lines, struct ql_outlet *outlet, struct ql_raw_unit unit);
/* Judges a long line by its start. Returns how much of it that delivered already. */
size_t ql_settle_long_start(struct ql_lines *lines, struct ql_outlet *outlet, ql_span start);
/* Delivers more of the long line; returns how much the outlet took. */
size_t ql_settle_long_rest(struct ql_lines *lines, struct ql_outlet *outlet, ql_span bytes);

#endif
