/* Reads logs into a census: parts bars from messages, and notes what stands around each line. */
#ifndef QL_CLI_SUGGEST_SURVEY_H
#define QL_CLI_SUGGEST_SURVEY_H

#include "cli/common/reader.h"
#include "cli/suggest/census.h"

void ql_survey_log(struct ql_reader *reader, struct ql_census *census);

#endif
