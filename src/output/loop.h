/* The one loop, which judges and delivers each line of the library, the relay, `filter`, `--explain` and `check`. */
#ifndef QL_OUTPUT_LOOP_H
#define QL_OUTPUT_LOOP_H

#include "output/writer.h"

/*
 * One turn, with the writer locked and aimed: cuts the next line from the request, judges, delivers and counts it.
 * What shows is added to `queue`. Returns the line's verdict, or NULL when there is no further line.
 */
const struct ql_verdict *ql_pass_line(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue,
                                      struct ql_line *line);
/* All of it; but input stays in the request once the queue takes no more. */
void ql_loop_run(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue);

/* Whether its lines go into the process's record. */
bool ql_records_lines(const struct ql_writer *writer);
/* Whether a line only has to be shown or counted: nothing labels, records, watches or awaits it. */
bool ql_lines_need_only_verdicts(const struct ql_writer *writer);
/* For such a writer. True if the bytes are one line of a flood that a rule drops, which is then counted. */
bool ql_count_flood_line(struct ql_writer *writer, ql_span bytes);

/*
 * A writer of no thread, locked and aimed, whose lines stay in its queue. It counts nothing and writes no file.
 * NULL when memory runs out.
 */
struct ql_writer *ql_dry_writer(struct ql_engine *engine, enum ql_stream stream, const char *name);

#endif
