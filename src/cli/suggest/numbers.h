/* The forms that a number takes, and the patterns for them. */
#ifndef QL_CLI_SUGGEST_NUMBERS_H
#define QL_CLI_SUGGEST_NUMBERS_H

#include "base/span.h"

/* Of a number that ql_number_length found. Forms are joined with |. */
unsigned ql_number_form(ql_span number);
const char *ql_pattern_of_numbers(unsigned forms);
/* As in c10d, f32 or x86; not the hour of 2026-01-05T10. */
bool ql_number_is_in_name(ql_span text, size_t offset);
bool ql_numbers_are_zero(unsigned forms);

#endif
