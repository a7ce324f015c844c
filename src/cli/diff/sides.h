/* What the files of `quietlog diff` share. The ql_diff_ functions print differences, and return whether any exist. */
#ifndef QL_CLI_DIFF_SIDES_H
#define QL_CLI_DIFF_SIDES_H

#include "cause/diagnosis.h"

enum ql_side { QL_FIRST, QL_SECOND, QL_SIDES };

/* Starts a line with - or +, after printing the heading if that has changed. */
void ql_begin_difference(const char *heading, enum ql_side side);
void ql_end_difference(void);
/* The names are printed above the first difference. */
void ql_name_sides(const char *first, const char *second);

/* The lines that have the same words, as cli/suggest/pattern.h defines them. */
struct ql_counted_message {
    uint64_t key;
    struct ql_tallied lines;
};

struct ql_counted_messages {
    struct ql_counted_message *messages; /* keys may repeat */
    size_t count;
};

/* Reorders and overwrites both arrays. */
bool ql_diff_messages(struct ql_counted_messages sides[QL_SIDES]);
/* Each description is the text of a run.json. */
bool ql_diff_descriptions(const ql_span descriptions[QL_SIDES], struct ql_arena *arena);

#endif
