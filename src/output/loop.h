/* The loop that judges and delivers each line, for the library, the relay, `filter`, `--explain` and `check`. */
#ifndef QL_OUTPUT_LOOP_H
#define QL_OUTPUT_LOOP_H

#include "output/writer.h"

/*
 * One iteration, with the writer locked and bound: cuts the next line from the request, then judges, delivers and
 * counts it. Text that shows is added to `queue`. Returns the line's verdict, or NULL when there is no further line.
 */
const struct ql_verdict *ql_loop_step(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue,
                                      struct ql_line *line);
/* Handles all lines of the request. Once the queue takes no more, the remaining input stays in the request. */
void ql_loop_run(struct ql_writer *writer, struct ql_request *request, struct ql_queue *queue);

/* Whether the writer's lines go into the process's record. */
bool ql_records_lines(const struct ql_writer *writer);
/* Whether a line only has to be shown or counted: nothing labels, records, watches or awaits it. */
bool ql_lines_need_only_verdicts(const struct ql_writer *writer);
/* If lines need only verdicts: counts the bytes and returns true, if they are one line of a flood that a rule drops. */
bool ql_count_flood_line(struct ql_writer *writer, ql_span bytes);

/* Returns a locked and bound writer that only queues its lines and writes no file, or NULL when memory runs out. */
struct ql_writer *ql_dry_writer(struct ql_engine *engine, enum ql_stream stream, const char *name);

#endif
