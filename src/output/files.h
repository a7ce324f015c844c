/* Appends lines to the files in the run's folder, each with one write. Nothing is buffered, so kill -9 loses none. */
#ifndef QL_OUTPUT_FILES_H
#define QL_OUTPUT_FILES_H

#include "output/writer.h"

/* False, after saying so once in the run, if the rule's file cannot be written. */
bool ql_file_append(struct ql_writer *writer, const struct ql_live_rule *rule, ql_span bytes);
/* The same for hidden.log, with the rule that hid the text. */
bool ql_file_append_hidden(struct ql_writer *writer, const struct ql_live_rule *rule, ql_span bytes);
/* Adds the path of the rule's file; of the folder, if the rule is NULL. Needs a large stack. */
void ql_file_path(const struct ql_writer *writer, const struct ql_live_rule *rule, struct ql_text *path);
bool ql_is_same_file(const struct ql_rule *a, const struct ql_rule *b);

#endif
