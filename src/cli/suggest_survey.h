/* Goes through a log as the filter would, and sorts its lines into those to count and those to protect. */
#ifndef QL_CLI_SUGGEST_SURVEY_H
#define QL_CLI_SUGGEST_SURVEY_H

#include "cli/reader.h"
#include "cli/suggest_census.h"

/* Reads all of the reader's files, and returns how many lines they had. */
uint64_t ql_survey_log(struct ql_reader *reader, struct ql_census *census);

#endif
