/* Matches lines against the formats of level_table.h. */
#ifndef QL_READING_LEVEL_FORMAT_H
#define QL_READING_LEVEL_FORMAT_H

#include "reading/level_table.h"

bool ql_format_matches(const char *format, ql_span text);
/* The first of ql_level_formats that matches, or NULL. */
const struct ql_level_format *ql_find_level_format(ql_span text);

#endif
