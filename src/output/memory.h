/* Writers whose shown text stays in memory, for the host to fetch: the filters of quietlog.h. */
#ifndef QL_OUTPUT_MEMORY_H
#define QL_OUTPUT_MEMORY_H

#include "output/writer.h"

/* NULL when memory runs out. */
struct ql_writer *ql_memory_open(enum ql_stream stream);
/* Returns how many bytes wait to be read. */
size_t ql_memory_write(struct ql_writer *writer, struct ql_request request);
size_t ql_memory_read(struct ql_writer *writer, char *buffer, size_t capacity);
void ql_memory_close(struct ql_writer *writer);

#endif
