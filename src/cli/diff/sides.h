/* The two sides of a comparison, and the lines that only one has. Each printer returns whether they differ. */
#ifndef QL_CLI_DIFF_SIDES_H
#define QL_CLI_DIFF_SIDES_H

#include "cause/diagnosis.h"

enum ql_side { QL_FIRST, QL_SECOND, QL_SIDES };

/* Starts a line with the side's sign. The heading comes above it, unless the line before had the same. */
void ql_begin_difference(const char *heading, enum ql_side side);
void ql_end_difference(void);
/* Printed above the first difference. */
void ql_name_sides(const char *first, const char *second);

/* Lines with the same words. */
struct ql_counted_message {
    uint64_t key;
    struct ql_tallied lines;
};

struct ql_counted_messages {
    struct ql_counted_message *messages; /* a key may come several times */
    size_t count;
};

/* It reorders and overwrites the arrays. */
bool ql_diff_messages(struct ql_counted_messages sides[QL_SIDES]);
/* Of two texts of run.json. */
bool ql_diff_descriptions(const ql_span descriptions[QL_SIDES], struct ql_arena *arena);

#endif
