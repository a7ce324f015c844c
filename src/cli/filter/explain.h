/* quietlog filter --explain and --kinds: prints each line's verdict or kinds, without acting on the verdict. */
#ifndef QL_CLI_FILTER_EXPLAIN_H
#define QL_CLI_FILTER_EXPLAIN_H

#include "cli/common/reader.h"
#include "rules/rule.h"

struct ql_columns {
    bool has_verdict; /* and the rule */
    bool has_kinds;   /* and the level */
};

/* Prints the columns and the text that patterns see, with tabs between, for each line and each frame of a bar. */
void ql_explain(struct ql_reader *reader, enum ql_stream stream, struct ql_columns columns);
/* The next bytes of the open file, ending between messages if the active rules judge whole messages. */
ql_span ql_next_chunk(struct ql_reader *reader);

#endif
