/* quietlog filter --explain */
#ifndef QL_CLI_EXPLAIN_H
#define QL_CLI_EXPLAIN_H

#include "cli/reader.h"
#include "rules/rule.h"

/* Prints VERDICT, RULE and the text that patterns see, with tabs between, for each line and each frame of a bar. */
void ql_explain(struct ql_reader *reader, enum ql_stream stream);

#endif
